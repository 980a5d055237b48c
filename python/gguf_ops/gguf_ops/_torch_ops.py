"""The operators as torch.library sees them: schemas, output shapes for tracing, and gradients."""

from typing import Any

import torch
from torch import Tensor

from . import _native
from ._runtime.torch_library import define


def check_writable(tensor: Tensor, name: str) -> None:
    """Refuse a write that autograd would not know how to differentiate."""
    if isinstance(tensor, Tensor) and tensor.requires_grad and torch.is_grad_enabled():
        raise ValueError(
            f"{name} must not require grad, since it is written in place without a gradient, got a tensor that does; "
            "detach it or use torch.no_grad()"
        )


def _rescaled_width(tensor: Tensor, name: str, old_block: int, new_block: int) -> int:
    width = tensor.shape[-1]
    torch._check_value(
        width % old_block == 0, lambda: f"a row of {name} must be a whole number of blocks of {old_block}, got {width}"
    )
    return width // old_block * new_block


def _decoded_width(data: Tensor, qtype: int) -> int:
    elements, size = _native.block_size(qtype, False)
    return _rescaled_width(data, "data", size, elements)


def _dequantize_into(data: Tensor, qtype: int, dtype: torch.dtype, out: Tensor) -> None:
    _native.dequantize(data, qtype, dtype, out)


dequantize = define(
    "gguf_ops::dequantize",
    "(Tensor data, int qtype, ScalarType dtype) -> Tensor",
    lambda data, qtype, dtype: _native.dequantize(data, qtype, dtype, None),
    lambda data, qtype, dtype: data.new_empty((*data.shape[:-1], _decoded_width(data, qtype)), dtype=dtype),
)

dequantize_into = define(
    "gguf_ops::dequantize_into",
    "(Tensor data, int qtype, ScalarType dtype, Tensor(a!) out) -> ()",
    _dequantize_into,
    lambda *_: None,
)

embed = define(
    "gguf_ops::embed",
    "(Tensor ids, Tensor data, int qtype, ScalarType dtype) -> Tensor",
    _native.embed,
    lambda ids, data, qtype, dtype: data.new_empty((*ids.shape, _decoded_width(data, qtype)), dtype=dtype),
)


def _quantize_fake(x: Tensor, qtype: int) -> Tensor:
    width = _rescaled_width(x, "x", *_native.block_size(qtype, True))
    return x.new_empty((*x.shape[:-1], width), dtype=torch.uint8)


quantize = define("gguf_ops::quantize", "(Tensor x, int qtype) -> Tensor", _native.quantize, _quantize_fake)


def _save_for_rmsnorm(ctx: Any, inputs: tuple[Tensor, Tensor, float], output: Tensor) -> None:
    x, weight, ctx.eps = inputs
    ctx.save_for_backward(x, weight)


def _rmsnorm_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
    x, weight = ctx.saved_tensors
    scale = torch.rsqrt(x.float().square().mean(-1, keepdim=True) + ctx.eps)
    normalized, gradient = x * scale, gradient.float()
    weighted = gradient * weight
    x_gradient = scale * (weighted - normalized * (weighted * normalized).mean(-1, keepdim=True))
    return x_gradient.to(x.dtype), (gradient * normalized).sum_to_size(weight.shape).to(weight.dtype), None


rmsnorm = define(
    "gguf_ops::rmsnorm",
    "(Tensor x, Tensor weight, float eps) -> Tensor",
    _native.rmsnorm,
    lambda x, weight, eps: x.new_empty(x.shape),
    backward=_rmsnorm_backward,
    setup_context=_save_for_rmsnorm,
)

# start_pos is symbolic, so that a compiled decoding loop is not compiled again for every token.
rope_ = define(
    "gguf_ops::rope_",
    "(Tensor(a!) x, SymInt rotary_dim, SymInt start_pos, float freq_base, bool interleaved) -> ()",
    _native.rope_,
    lambda *_: None,
)
