"""The operators as torch.library sees them: schemas, shapes and gradients."""

from typing import Any

import torch
from torch import Tensor

from . import _cublas, _native
from ._runtime.torch_library import define

Gradients = tuple[Tensor | None, ...]


def _gmm(a: Tensor, b: Tensor, sizes: Tensor, trans_a: bool, trans_b: bool) -> Tensor:
    return _native.gmm(a, b, sizes, trans_a, trans_b, None, _cublas.load)


def _gmm_shape(a: Tensor, b: Tensor, sizes: Tensor, trans_a: bool, trans_b: bool) -> Tensor:
    if trans_a:
        return a.new_empty((sizes.shape[0], a.shape[-1], b.shape[-1]))
    return a.new_empty((a.shape[0], b.shape[-2 if trans_b else -1]))


def _gmm_save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, b, sizes, ctx.trans_a, ctx.trans_b = inputs
    ctx.save_for_backward(a if b.requires_grad else None, b if a.requires_grad else None, sizes)


def _gmm_backward(ctx: Any, gradient: Tensor) -> Gradients:
    a, b, sizes = ctx.saved_tensors
    g = gradient.contiguous()
    da = db = None
    if ctx.needs_input_grad[0]:
        da = gmm(b, g, sizes, False, True) if ctx.trans_a else gmm(g, b, sizes, False, not ctx.trans_b)
    if ctx.needs_input_grad[1]:
        db = gmm(g, a, sizes, True, False) if ctx.trans_b else gmm(a, g, sizes, not ctx.trans_a, False)
    return da, db, None, None, None


gmm = define(
    "grouped_gemm::gmm",
    "(Tensor a, Tensor b, Tensor batch_sizes, bool trans_a, bool trans_b) -> Tensor",
    _gmm,
    _gmm_shape,
    backward=_gmm_backward,
    setup_context=_gmm_save,
)


def _gmm_into(a: Tensor, b: Tensor, sizes: Tensor, trans_a: bool, trans_b: bool, c: Tensor) -> None:
    _native.gmm(a, b, sizes, trans_a, trans_b, c, _cublas.load)


gmm_into = define(
    "grouped_gemm::gmm_into",
    "(Tensor a, Tensor b, Tensor batch_sizes, bool trans_a, bool trans_b, Tensor(c!) c) -> ()",
    _gmm_into,
    lambda *_: None,
)


def _permute_shapes(rows: Tensor, indices: Tensor, num_out_tokens: int) -> tuple[Tensor, Tensor]:
    kept = num_out_tokens if num_out_tokens > 0 else indices.numel()
    return rows.new_empty((kept, rows.shape[-1])), rows.new_empty((indices.numel(),), dtype=torch.int32)


def _permute_save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.tokens = inputs[0].shape[0]
    ctx.save_for_backward(output[1])


def _permute_backward(ctx: Any, gradient: Tensor, _: Tensor) -> Gradients:
    (row_id_map,) = ctx.saved_tensors
    slots = row_id_map.shape[0] // ctx.tokens
    return unpermute(gradient.contiguous(), row_id_map, None, ctx.tokens, slots), None, None


permute = define(
    "grouped_gemm::permute",
    "(Tensor input_act, Tensor indices, SymInt num_out_tokens) -> (Tensor, Tensor)",
    _native.permute,
    _permute_shapes,
    backward=_permute_backward,
    setup_context=_permute_save,
)


def _unpermute_shape(rows: Tensor, row_id_map: Tensor, probs: Tensor | None, tokens: int, slots: int) -> Tensor:
    return rows.new_empty((tokens, rows.shape[-1]))


def _unpermute_save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    rows, row_id_map, probs, ctx.tokens, ctx.slots = inputs
    ctx.rows = rows.shape[0]
    ctx.for_probs = probs is not None and probs.requires_grad
    ctx.save_for_backward(rows if ctx.for_probs else None, row_id_map, probs)


def _unpermute_backward(ctx: Any, gradient: Tensor) -> Gradients:
    rows, row_id_map, probs = ctx.saved_tensors
    for_input = ctx.needs_input_grad[0]
    d_rows, d_probs = unpermute_backward(gradient.contiguous(), row_id_map, probs, ctx.slots, ctx.rows, for_input, rows)
    return d_rows if for_input else None, None, d_probs if ctx.for_probs else None, None, None


unpermute = define(
    "grouped_gemm::unpermute",
    "(Tensor input_act, Tensor row_id_map, Tensor? probs, SymInt tokens, SymInt slots) -> Tensor",
    _native.unpermute,
    _unpermute_shape,
    backward=_unpermute_backward,
    setup_context=_unpermute_save,
)


def _unpermute_backward_shapes(
    gradient: Tensor,
    row_id_map: Tensor,
    probs: Tensor | None,
    slots: int,
    rows: int,
    for_input: bool,
    input_act: Tensor | None,
) -> tuple[Tensor, Tensor]:
    tokens, width = gradient.shape
    return (
        gradient.new_empty((rows, width) if for_input else (0,)),
        gradient.new_empty((0,) if input_act is None else (tokens, slots), dtype=torch.float32),
    )


unpermute_backward = define(
    "grouped_gemm::unpermute_backward",
    "(Tensor gradient, Tensor row_id_map, Tensor? probs, SymInt slots, SymInt rows, bool for_input, Tensor? input_act)"
    " -> (Tensor, Tensor)",
    _native.unpermute_backward,
    _unpermute_backward_shapes,
)

sinkhorn_ = define(
    "grouped_gemm::sinkhorn_", "(Tensor(a!) cost, float tol, int max_iters) -> ()", _native.sinkhorn_, lambda *_: None
)
