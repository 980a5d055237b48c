"""Each operator's inputs, and the reference that torch.compile gets as its rival."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch

import moe_ops
from tests.python.moe_ops import reference

EXPERTS = 32
SLOTS = 8
MATRICES = 8
PADDING = 128


class Case(NamedTuple):
    ours: Callable[..., Any]
    rival: Callable[..., Any]
    inputs: tuple[Any, ...]
    # Where they are not the inputs, the tensors whose bytes count besides the results.
    touched: tuple[Any, ...] | None = None


def _normal(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def _tokens(rows: int, width: int, fp8: bool) -> tuple[torch.Tensor, torch.Tensor | None]:
    x = _normal(rows, width)
    return (x.to(reference.FP8), _normal(rows, width // 128, dtype=torch.float32).exp()) if fp8 else (x, None)


def swiglu_scale(rows: int, width: int) -> Case:
    inputs = _normal(rows, 2 * width), _normal(rows, dtype=torch.float32)
    return Case(moe_ops.fused_swiglu_scale, lambda x, scale: reference.swiglu(x, scale).to(x.dtype), inputs)


def swiglu_scale_bwd(rows: int, width: int) -> Case:
    inputs = *swiglu_scale(rows, width).inputs, _normal(rows, width)
    return Case(moe_ops.fused_swiglu_scale_bwd, reference.swiglu_backward, inputs)


def swiglu_bwd(rows: int, width: int) -> Case:
    inputs = _normal(rows, width), _normal(rows, 2 * width)
    return Case(moe_ops.fused_swiglu_bwd, lambda g, x: reference.swiglu_backward(x, None, g), inputs)


def swiglu_quant(rows: int, width: int) -> Case:
    return Case(
        moe_ops.fuse_weighted_swiglu_fp8_quant,
        lambda x, prob: reference.quantize_rows(reference.swiglu(x, prob), False),
        swiglu_scale(rows, width).inputs,
    )


def transpose_split(rows: int, width: int, fp8: bool) -> Case:
    counts = [rows // MATRICES] * MATRICES
    inputs = _tokens(rows, width, fp8)
    outs = [torch.empty(width, count, dtype=reference.FP8, device="cuda") for count in counts]
    scales = [torch.empty(count // 128, width, device="cuda") for count in counts]
    return Case(
        lambda x, x_scale: moe_ops.fuse_transpose_split_fp8_quant(x, x_scale, outs, scales, counts),
        lambda x, x_scale: reference.transpose_split_quant(x, x_scale, counts, False),
        inputs,
        (inputs, outs, scales),
    )


def stack(rows: int, width: int, transpose: bool) -> Case:
    return Case(
        moe_ops.fuse_stack_transpose_fp8_quant if transpose else moe_ops.fuse_stack_fp8_quant,
        lambda matrices: reference.stack_quant(matrices, transpose, False),
        ([_normal(rows // MATRICES, width) for _ in range(MATRICES)],),
    )


def unzip(rows: int, width: int, fp8: bool) -> Case:
    scores = torch.rand(rows, EXPERTS, generator=torch.Generator().manual_seed(0))
    probs, ids = scores.cuda().topk(SLOTS)
    counts = ids.flatten().bincount(minlength=EXPERTS).tolist()
    return Case(
        partial(
            moe_ops.tokens_unzip_stable,
            topk=SLOTS,
            num_experts=EXPERTS,
            tokens_per_expert=counts,
            padding_multiplex=PADDING,
        ),
        lambda x, x_scale, ids, probs: reference.unzip(x, x_scale, ids, probs, counts, PADDING),
        (*_tokens(rows, width, fp8), ids.int(), probs),
    )


def unzip_gather(rows: int, width: int) -> Case:
    """An expert gets `rows` of twice as many tokens."""
    ids = (torch.randperm(2 * rows, device="cuda")[:, None] % 2).int()
    x, rowmap = _normal(2 * rows, width), reference.rowmap(ids, [rows, rows], PADDING)

    def rival(x: torch.Tensor, rowmap: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        idx = torch.nonzero_static(rowmap[:, 1] >= 0, size=rows)[:, 0]
        return x[idx], idx

    return Case(
        lambda x, rowmap: moe_ops.tokens_unzip_gather(x, None, rowmap, 1, [rows, rows], PADDING),
        rival,
        (x, rowmap),
        (x[:rows], rowmap),
    )


CASES: dict[str, Callable[[int, int], Case]] = {
    "fused_swiglu_scale": swiglu_scale,
    "fused_swiglu_scale_bwd": swiglu_scale_bwd,
    "fused_swiglu_bwd": swiglu_bwd,
    "fuse_weighted_swiglu_fp8_quant": swiglu_quant,
    "fuse_transpose_split_fp8_quant": lambda rows, width: transpose_split(rows, width, fp8=False),
    "fuse_transpose_split_fp8_quant:fp8": lambda rows, width: transpose_split(rows, width, fp8=True),
    "fuse_stack_fp8_quant": lambda rows, width: stack(rows, width, transpose=False),
    "fuse_stack_transpose_fp8_quant": lambda rows, width: stack(rows, width, transpose=True),
    "tokens_unzip_stable": lambda rows, width: unzip(rows, width, fp8=False),
    "tokens_unzip_stable:fp8": lambda rows, width: unzip(rows, width, fp8=True),
    "tokens_unzip_gather": unzip_gather,
}
