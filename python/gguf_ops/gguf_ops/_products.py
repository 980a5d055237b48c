"""Products with packed matrices."""

import functools
from numbers import Integral

import torch
from torch import Tensor

from . import _dense, _native
from ._library import library
from ._qtypes import QTYPES
from ._runtime import Detour, Gradient, SavedCall


def _linear_backward(call: SavedCall, gradient: Tensor) -> dict[str, Tensor]:
    gradients = {}
    if call.needs("x"):
        gradients["x"] = _dense.multiply_transposed(gradient, call.data, call.qtype)
    if call.needs("bias"):
        gradients["bias"] = gradient[None].flatten(0, -2).sum(0, dtype=torch.float32)
    return gradients


_most_packed_tokens = functools.cache(_native.most_packed_tokens)

# No device or type has a lower limit. Asking takes microseconds, which count when tokens come one at a time.
_ALWAYS_PACKED_TOKENS = 8

_PLAIN_TENSORS = (Tensor, torch.nn.Parameter)


def _prefers_dense(x: Tensor, data: Tensor, qtype: int, bias: Tensor | None) -> bool:
    """False for some wrong arguments, and true for others; both routes refuse them alike."""
    if type(x) not in _PLAIN_TENSORS or (tokens := x.shape[:-1].numel()) <= _ALWAYS_PACKED_TOKENS:
        return False
    if not (isinstance(data, Tensor) and isinstance(qtype, (int, Integral))):
        return False
    if qtype not in QTYPES or data.ndim != 2 or data.numel() == 0:
        return False
    device = x.get_device() if x.is_cuda else -1
    return tokens > _most_packed_tokens(device, qtype, x.element_size(), data.shape[0])


def _dense_linear(x: Tensor, data: Tensor, qtype: int, bias: Tensor | None) -> Tensor:
    _linear.run(x[:0], data, qtype, bias)  # Without tokens, the binding checks the arguments and does no more.
    return _dense.multiply(x, data, int(qtype), bias)


_linear = library.operator(
    "linear",
    Gradient(_linear_backward, saved={"data": ["x"]}),
    autocast=["x"],
    detour=Detour(_prefers_dense, _dense_linear),
)


def linear(x: Tensor, data: Tensor, qtype: int, bias: Tensor | None = None) -> Tensor:
    """Return ``x @ W.T + bias``, where ``data`` holds the rows of ``W`` as GGUF blocks, on the CPU or a GPU.

    ``x`` is not quantized, and sums are float32. The same call always gives the same bytes. It follows autocast, and is
    differentiable in ``x`` and ``bias``; for that it keeps only ``data``.

    Args:
        x: float32, float16 or bfloat16, ``[..., inputs]``.
        data: uint8, ``[outputs, bytes]``, where a row decodes to ``inputs`` elements.
        qtype: A GGML type id or a ``gguf.GGMLQuantizationType``.
        bias: ``[outputs]``, in any of the dtypes that ``x`` may have.

    Returns:
        ``[..., outputs]``, in the dtype of ``x``.
    """
    return _linear(x, data, qtype, bias)


def _transposed_shape(data: Tensor, qtype: int, ids: Tensor) -> tuple[int, ...]:
    return (*ids.shape, QTYPES[qtype].elements_in(data.shape[-1]))


def _multiply_by_transposed_experts(gradient: Tensor, data: Tensor, qtype: int, ids: Tensor) -> Tensor:
    """``gradient[t, k] @ W[ids[t, k]]``. It waits for the GPU to learn how many tokens each expert has."""
    result = gradient.new_zeros(_transposed_shape(data, qtype, ids))
    rows, result_rows = gradient.flatten(0, 1), result.flatten(0, 1)
    sorted_ids, order = ids.flatten().sort(stable=True)
    experts, counts = sorted_ids.unique_consecutive(return_counts=True)
    for expert, members in zip(experts.tolist(), order.split(counts.tolist()), strict=False):
        if 0 <= expert < len(data):
            result_rows[members] = _dense.multiply_transposed(rows[members], data[expert], qtype)
    return result


def _transposed_backward(call: SavedCall, gradient: Tensor) -> dict[str, Tensor]:
    return {"gradient": linear_experts(gradient, call.data, call.qtype, call.ids)}


_experts_transposed = library.python_operator(
    "experts_transposed(gradient, data, qtype, ids) -> each_choice",
    ["Tensor", "Tensor", "int", "Tensor"],
    _multiply_by_transposed_experts,
    lambda gradient, data, qtype, ids: [(_transposed_shape(data, qtype, ids), gradient.dtype)],
    Gradient(_transposed_backward, saved=["data", "ids"]),
    capturable=False,
)


def _experts_backward(call: SavedCall, gradient: Tensor) -> dict[str, Tensor]:
    each_choice: Tensor = _experts_transposed(gradient, call.data, call.qtype, call.ids)
    return {"x": each_choice if len(call.shape_of("x")) == 3 else each_choice.sum(1)}


_linear_experts = library.operator("linear_experts", Gradient(_experts_backward, saved=["data", "ids"]), autocast=["x"])


def linear_experts(x: Tensor, data: Tensor, qtype: int, ids: Tensor) -> Tensor:
    """Multiply each token by the experts that it chose, on the CPU or a GPU. It never waits for the GPU.

    It follows autocast, and is differentiable in ``x``. The backward pass does wait for the GPU.

    Args:
        x: float32, float16 or bfloat16. ``[tokens, inputs]``, or ``[tokens, choices, inputs]`` for a row of its own
            for each choice.
        data: uint8, ``[experts, outputs, bytes]``.
        qtype: A GGML type id or a ``gguf.GGMLQuantizationType``.
        ids: int32 or int64, ``[tokens, choices]``. An id that is negative or past the last expert gives zeros.

    Returns:
        ``[tokens, choices, outputs]``, in the dtype of ``x``.
    """
    return _linear_experts(x, data, qtype, ids)
