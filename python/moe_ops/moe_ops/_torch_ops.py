"""The operators as torch.library sees them: schemas, gradients, and output shapes for tracing."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import _native
from ._dispatch import GRADIENTS
from ._runtime.torch_library import define

_FP8 = torch.float8_e4m3fn
_BLOCK = 128


def _autograd(name: str) -> dict[str, Callable[..., Any]]:
    gradient = GRADIENTS[name]

    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs[gradient.saved])
        ctx.options = inputs[2:]

    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
        return *gradient.backward(g, *ctx.saved_tensors, *ctx.options), *[None] * len(ctx.options)

    return {"backward": backward, "setup_context": setup_context}


def _operator(schema: str) -> Callable[[Callable[..., Any]], Any]:
    """Replace a function that makes empty outputs by the operator of the same name."""

    def decorate(fake: Callable[..., Any]) -> Any:
        name = fake.__name__
        autograd = _autograd(name) if name in GRADIENTS else {}
        return define(f"moe_ops::{name}", schema, getattr(_native, name), fake, **autograd)

    return decorate


def _round_up(count: int, multiple: int) -> int:
    return (count + multiple - 1) // multiple * multiple


def _rows_like(source: Tensor | None, rows: int, like: Tensor) -> Tensor:
    return like.new_empty((0, 0), dtype=torch.float32) if source is None else source.new_empty((rows, source.shape[1]))


@_operator("(Tensor x, Tensor scale) -> Tensor")
def swiglu_scale(x: Tensor, scale: Tensor) -> Tensor:
    return x.new_empty((*x.shape[:-1], x.shape[-1] // 2))


@_operator("(Tensor x, Tensor scale, Tensor g) -> (Tensor, Tensor)")
def swiglu_scale_backward(x: Tensor, scale: Tensor, g: Tensor) -> tuple[Tensor, ...]:
    return x.new_empty(x.shape), scale.new_empty(scale.shape)


@_operator("(Tensor x, Tensor g) -> Tensor")
def swiglu_backward(x: Tensor, g: Tensor) -> Tensor:
    return x.new_empty(x.shape)


@_operator("(Tensor x, Tensor? prob, bool power_of_two, bool ue8m0) -> (Tensor, Tensor)")
def swiglu_quantize(x: Tensor, prob: Tensor | None, power_of_two: bool, ue8m0: bool) -> tuple[Tensor, ...]:
    rows, width = x.shape[0], x.shape[1] // 2
    blocks = _round_up(width, _BLOCK) // _BLOCK
    shape = (blocks // 4, _round_up(rows, 4)) if ue8m0 else (rows, blocks)
    return x.new_empty((rows, width), dtype=_FP8), x.new_empty(shape, dtype=torch.int32 if ue8m0 else torch.float32)


@_operator(
    "(Tensor x, Tensor? input_scales, Tensor(a!)[] outs, Tensor(b!)[] scales, SymInt[] counts, bool power_of_two, "
    "bool ue8m0) -> ()"
)
def transpose_split_quantize(*_: Any) -> None:
    return None


@_operator("(Tensor[] matrices, bool transpose, bool power_of_two, bool ue8m0, bool flip) -> (Tensor, Tensor)")
def stack_quantize(
    matrices: list[Tensor], transpose: bool, power_of_two: bool, ue8m0: bool, flip: bool
) -> tuple[Tensor, ...]:
    first = matrices[0].T if transpose else matrices[0]
    rows, columns = len(matrices) * first.shape[0], first.shape[1]
    shape = (rows, columns // (4 * _BLOCK)) if ue8m0 else (rows // _BLOCK, columns // _BLOCK)
    scales = first.new_empty(shape[::-1] if flip else shape, dtype=torch.int32 if ue8m0 else torch.float32)
    return first.new_empty((rows, columns), dtype=_FP8), scales


@_operator(
    "(Tensor x, Tensor? x_scale, Tensor ids, Tensor probs, SymInt experts, SymInt[] counts, SymInt multiple, "
    "bool fill) -> (Tensor, Tensor, Tensor, Tensor)"
)
def unzip(
    x: Tensor,
    x_scale: Tensor | None,
    ids: Tensor,
    probs: Tensor,
    experts: int,
    counts: list[int],
    multiple: int,
    fill: bool,
) -> tuple[Tensor, ...]:
    rows = sum(_round_up(count, multiple) for count in counts)
    filled = rows if fill else 0
    rowmap = x.new_empty((x.shape[0], experts), dtype=torch.int32)
    return _rows_like(x, filled, x), rowmap, probs.new_empty((rows,)), _rows_like(x_scale, filled, x)


@_operator(
    "(Tensor x, Tensor? x_scale, Tensor rowmap, SymInt expert, SymInt[] counts, SymInt multiple) "
    "-> (Tensor, Tensor, Tensor)"
)
def unzip_gather(
    x: Tensor, x_scale: Tensor | None, rowmap: Tensor, expert: int, counts: list[int], multiple: int
) -> tuple[Tensor, ...]:
    rows = _round_up(counts[expert], multiple)
    return _rows_like(x, rows, x), _rows_like(x_scale, rows, x), x.new_empty((counts[expert],), dtype=torch.int64)


@_operator("(Tensor x, Tensor rowmap, SymInt experts, SymInt rows, SymInt start, SymInt end) -> Tensor")
def unzip_slice(x: Tensor, rowmap: Tensor, experts: int, rows: int, start: int, end: int) -> Tensor:
    return x.new_empty((rows,), dtype=torch.int64)


@_operator("(Tensor(a!)[] acc, Tensor rows, Tensor idx, SymInt zipped_rows, SymInt? chunk_rows) -> ()")
def zip_add(*_: Any) -> None:
    return None


@_operator("(Tensor[] probs, Tensor rowmap, Tensor ids, SymInt? chunk_rows) -> Tensor")
def zip_prob(probs: list[Tensor], rowmap: Tensor, ids: Tensor, chunk_rows: int | None) -> Tensor:
    return probs[0].new_empty(ids.shape)


@_operator("(Tensor[] chunks, ScalarType dtype) -> Tensor")
def merge_cast(chunks: list[Tensor], dtype: torch.dtype) -> Tensor:
    return chunks[0].new_empty((sum(chunk.shape[0] for chunk in chunks), *chunks[0].shape[1:]), dtype=dtype)


@_operator("(Tensor ids, Tensor expert_cumsum, SymInt slots) -> (Tensor, Tensor, Tensor, Tensor, Tensor)")
def router_metadata(ids: Tensor, expert_cumsum: Tensor, slots: int) -> tuple[Tensor, ...]:
    pairs = torch.library.get_ctx().new_dynamic_size()
    lists = [ids.new_empty((length,), dtype=torch.int32) for length in (pairs, pairs, pairs, ids.shape[0] + 1)]
    return expert_cumsum.new_empty((expert_cumsum.shape[0] + 1,)), *lists


@_operator("(Tensor x, SymInt experts, bool do_cumsum) -> (Tensor, Tensor)")
def count_cumsum(x: Tensor, experts: int, do_cumsum: bool) -> tuple[Tensor, ...]:
    return x.new_empty((experts,), dtype=torch.int32), x.new_empty((experts if do_cumsum else 0,), dtype=torch.int32)


@_operator("(Tensor probs, Tensor ids) -> Tensor")
def filter_scores(probs: Tensor, ids: Tensor) -> Tensor:
    return probs.new_empty((torch.library.get_ctx().new_dynamic_size(),))


@_operator("(Tensor ids, Tensor g) -> Tensor")
def filter_scores_backward(ids: Tensor, g: Tensor) -> Tensor:
    return g.new_empty(ids.shape)


@_operator("(Tensor x, Tensor freqs, bool inverse) -> Tensor")
def rotary(x: Tensor, freqs: Tensor, inverse: bool) -> Tensor:
    return x.new_empty(x.shape)
