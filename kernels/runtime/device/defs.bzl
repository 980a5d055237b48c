"""What the grids of several wheels share."""

# A type parameter over the floats of packet.cuh, by the names that DType prints.
FLOAT_TYPES = {
    "bfloat16": "kernel_grid::BFloat16",
    "float16": "kernel_grid::Float16",
    "float32": "float",
}
