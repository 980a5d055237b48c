"""What the grids of grouped_gemm share."""

load("//kernels/runtime/device:defs.bzl", "FLOAT_TYPES")

VISIBILITY = [
    "//kernels/grouped_gemm:__subpackages__",
    "//python/grouped_gemm:__pkg__",
    "//tests:__subpackages__",
]

def budget_with_cuda_13_5(spills, stack):
    return {
        "reason": "this ptxas spills a few words so that one more block fits an SM",
        "toolkits": {"13.5": {"spills": spills, "stack": stack}},
    }

GEMM_PARAMS = {
    "Element": {
        "bfloat16": "cutlass::bfloat16_t",
        "float16": "cutlass::half_t",
    },
    "transpose": "kernel_grid::grouped_gemm::Transpose",
}

# The 16-bit types of the kernels that do without CUTLASS, by the names that DType prints.
HALF_TYPES = {name: FLOAT_TYPES[name] for name in ["bfloat16", "float16"]}

WEIGHT_TYPES = HALF_TYPES | {"float8_e4m3fn": "kernel_grid::Float8"}

SLAB_PARAMS = {
    "Element": WEIGHT_TYPES,
    "product": "kernel_grid::grouped_gemm::slab::Product",
    "tile_m": "int",  # rows of a in a tile; there is a consumer for each 64
    "tile_n": "int",  # rows of weights in a tile
    "stages": "int",
    "cluster": "int",  # blocks, 1 or 2
    "box_rows": "int",  # rows of a that one copy brings
    "band": "int",  # rows of tiles that run together
}
