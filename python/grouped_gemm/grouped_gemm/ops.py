"""The operators of a mixture-of-experts layer. T is tokens, E experts and K experts per token."""

import torch
from torch import Tensor

from . import _gmm, _permute
from ._arguments import check_tensors, contiguous, int32
from ._fp8 import gmm_fp8, gmm_fp8_wgrad
from .backend import sinkhorn as sinkhorn_kernel

__all__ = ["gmm", "gmm_fp8", "gmm_fp8_wgrad", "permute", "sinkhorn_kernel", "unpermute"]


def gmm(a: Tensor, b: Tensor, batch_sizes: Tensor, trans_b: bool = False) -> Tensor:
    """Multiply each group of rows of ``a`` by its own matrix of ``b``, accumulating in float32.

    Under autocast, ``a`` and ``b`` are converted as the operands of ``torch.mm`` are.

    Args:
        a: [M, I], bfloat16 or float16, contiguous, with its rows grouped by expert.
        b: [E, I, O], or [E, O, I] with ``trans_b``; contiguous, of the dtype of ``a``.
        batch_sizes: [E], int32 or int64: the number of rows in each group. On the CPU they are checked. On the GPU
            they are clamped to the rows that exist.
        trans_b: Multiply by the transpose of each matrix.

    Returns:
        [M, O]. Rows past the last group are zero.
    """
    check_tensors(a=a, b=b, batch_sizes=batch_sizes)
    return _gmm.gmm(a, b, batch_sizes, False, trans_b, None, False)


def permute(
    input_act: Tensor, indices: Tensor, num_out_tokens: int | None = None, max_token_num: int = 0
) -> tuple[Tensor, Tensor]:
    """Copy each token once for each of its experts, grouped by expert and in token order within a group.

    Args:
        input_act: [T, H], float32, float16, bfloat16 or FP8 (e4m3fn or e5m2).
        indices: [T, K] expert ids, or [T] for K = 1; int32. K is at most 128.
        num_out_tokens: If positive, the number of rows N of the result, and otherwise N = T * K. Copies that would
            come after row N are dropped, and rows after the last copy are zero.
        max_token_num: Ignored.

    Returns:
        The [N, H] copies, and ``row_id_map``: int32 [K * T], whose entry ``k * T + t`` is the row of token ``t``'s
        ``k``-th copy, or -1 if that was dropped.
    """
    check_tensors(input_act=input_act, indices=indices)
    input_act = contiguous(input_act, "input_act")
    indices = contiguous(int32(indices, "indices"), "indices")
    return _permute.permute(input_act, indices, 0 if num_out_tokens is None else num_out_tokens)


def unpermute(input_act: Tensor, row_id_map: Tensor | None, probs: Tensor | None = None) -> Tensor:
    """Bring permuted rows back to their tokens.

    Args:
        input_act: [N, H], of a dtype that :func:`permute` takes. N may be 0, on a rank that got no rows.
        row_id_map: From :func:`permute`. No row may appear twice if ``input_act`` needs a gradient.
            If ``input_act`` is empty, it may be empty or None.
        probs: [T, K] weights, which are converted to float32.

    Returns:
        With ``probs``, [T, H]: each token's weighted sum of the rows that were not dropped, in float32 and rounded
        once. Without, [N, H] and no sum: row ``i`` is ``input_act[row_id_map[i]]``, or zero if that was dropped.
    """
    check_tensors(input_act=input_act)
    if row_id_map is None and input_act.numel() == 0:
        row_id_map = input_act.new_empty(0, dtype=torch.int32)
    if not isinstance(row_id_map, Tensor):
        raise TypeError(f"row_id_map must be a torch tensor, got {type(row_id_map).__name__}")
    input_act = contiguous(input_act, "input_act")
    row_id_map = contiguous(int32(row_id_map, "row_id_map"), "row_id_map")
    if probs is None:
        tokens, slots = input_act.shape[0] if input_act.ndim else 0, 1
    else:
        check_tensors(probs=probs)
        if probs.ndim != 2:
            raise ValueError(f"probs must be 2-dimensional, got shape {list(probs.shape)}")
        probs = contiguous(probs.float(), "probs")
        tokens, slots = probs.shape
    return _permute.unpermute(input_act, row_id_map, probs, tokens, slots)
