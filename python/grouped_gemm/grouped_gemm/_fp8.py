"""The grouped products in block-scaled FP8. They have no autograd: a training step calls each of its three products."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ._arguments import check_tensors
from ._library import library
from ._route import has_own_kernel


def _is_capturable(a: Tensor, a_scales: Tensor, b: Tensor, b_scales: Tensor, sizes: Tensor, *_: object) -> bool:
    """A graph would keep the values that CPU sizes had when it was captured, and cuBLAS waits for sizes on the GPU."""
    return a.is_cuda and sizes.is_cuda and has_own_kernel(a.device.index)


_product = library.operator("gmm_fp8", capturable=_is_capturable)
_weight_gradient = library.operator("gmm_fp8_wgrad")


def gmm_fp8(
    a: Tensor,
    a_scales: Tensor,
    b: Tensor,
    b_scales: Tensor,
    batch_sizes: Tensor,
    out_dtype: torch.dtype = torch.bfloat16,
) -> Tensor:
    """Multiply each group of rows of ``a`` by the transpose of its own matrix of ``b``, accumulating in float32.

    With transposed weights it is also the gradient of the input. I and O are multiples of 128. It has no autograd.

    Args:
        a: [M, I], float8_e4m3fn, with its rows grouped by expert. Groups need no padding.
        a_scales: [M, I / 128], float32, with any strides.
        b: [E, O, I], float8_e4m3fn, contiguous.
        b_scales: [E, O / 128, I / 128], float32.
        batch_sizes: [E], as for :func:`gmm`.
        out_dtype: bfloat16, float16 or float32.

    Returns:
        [M, O]. Rows past the last group are zero.
    """
    check_tensors(a=a, a_scales=a_scales, b=b, b_scales=b_scales, batch_sizes=batch_sizes)
    product: Tensor = _product.detached(a, a_scales, b, b_scales, batch_sizes, out_dtype)
    return product


def gmm_fp8_wgrad(
    a: Sequence[Tensor],
    a_scales: Sequence[Tensor],
    b: Sequence[Tensor],
    b_scales: Sequence[Tensor],
    out_dtype: torch.dtype = torch.bfloat16,
    *,
    out: Tensor | None = None,
    accumulate: bool = False,
) -> Tensor:
    """Compute ``a[e] @ b[e].T`` for each expert, from what ``moe_ops.fuse_transpose_split_fp8_quant`` makes.

    For the gradient of weights [E, O, I], ``a`` comes from the gradient of the output and ``b`` from the input. O, I
    and each expert's number of tokens n are multiples of 128, and n may be zero. It has no autograd.

    Args:
        a: For each expert, [O, n] in float8_e4m3fn.
        a_scales: For each expert, [n / 128, O] in float32.
        b: For each expert, [I, n] in float8_e4m3fn.
        b_scales: For each expert, [n / 128, I] in float32.
        out_dtype: bfloat16, float16 or float32. It is ignored if ``out`` is given.
        out: Receives the result; [E, O, I], contiguous, of one of those types.
        accumulate: Add the result to what ``out`` holds, and round once.

    Returns:
        [E, O, I]: ``out``, if it was given.
    """
    product: Tensor = _weight_gradient.detached(a, a_scales, b, b_scales, out_dtype, out, accumulate)
    return product if out is None else out
