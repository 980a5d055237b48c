"""Tells whether a product stays away from cuBLAS, which waits for group sizes that are on the GPU."""

import torch

from . import _native


def ask_gpu(ordinal: int, accumulate: bool) -> bool:
    # Of the kernels that gmm takes, only Hopper's adds to float32.
    has_kernel: bool = _native.gpu_has_own_kernel(ordinal)
    return has_kernel and (not accumulate or torch.cuda.get_device_capability(ordinal) == (9, 0))


def has_own_kernel(ordinal: int, accumulate: bool = False) -> bool:
    """The answer for aligned operands on that GPU. To ``torch.compile`` it is a constant."""
    if torch.compiler.is_dynamo_compiling():
        from ._route_constant import ask_gpu_once

        return ask_gpu_once(ordinal, accumulate)
    return ask_gpu(ordinal, accumulate)
