"""What the grids of grouped_gemm share."""

VISIBILITY = [
    "//kernels/grouped_gemm:__subpackages__",
    "//python/grouped_gemm:__pkg__",
    "//tests:__subpackages__",
]

GEMM_PARAMS = {
    "Element": {
        "bfloat16": "cutlass::bfloat16_t",
        "float16": "cutlass::half_t",
    },
    "transpose": "kernel_grid::grouped_gemm::Transpose",
}
