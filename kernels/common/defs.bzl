"""What the grids of several wheels share."""

# A type parameter over the floats of packet.cuh, by the names that DType prints.
FLOAT_TYPES = {
    "bfloat16": "deep_select::BFloat16",
    "float16": "deep_select::Float16",
    "float32": "float",
}
