"""What the operators of moe_ops share."""

load("//kernels/runtime/device:defs.bzl", "FLOAT_TYPES")

OPERATOR_VISIBILITY = [
    "//kernels/moe:__subpackages__",
    "//tests/kernels/moe:__pkg__",
]

TYPES = FLOAT_TYPES | {"float8_e4m3fn": "kernel_grid::Float8"}

HALVES = [
    "bfloat16",
    "float16",
]
