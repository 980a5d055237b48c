"""Modules that hold their weights as GGUF blocks."""

from typing import Any

import torch
from torch import Tensor

from ._blocks import dequantize, embed
from ._products import linear
from ._qtypes import QTYPES, check_float_dtype, find_qtype

__all__ = ["Embedding", "Linear"]

# The first of the two numbers that a state dict holds beside the bytes. The second is the type.
_STATE_VERSION = 1


class _Packed(torch.nn.Module):
    """A frozen uint8 ``weight`` and its ``qtype``.

    The bytes are a parameter, not a buffer, so that two modules which share them still do after ``.to(device)``.
    """

    def __init__(self, data: Tensor, qtype: int, ndim: int = 2) -> None:
        super().__init__()
        kind = find_qtype(qtype)
        if not isinstance(data, Tensor) or data.dtype != torch.uint8:
            raise TypeError(f"data must be a uint8 tensor, got {getattr(data, 'dtype', type(data).__name__)}")
        if data.ndim != ndim or data.shape[-1] % kind.block_bytes:
            raise ValueError(
                f"data must be {ndim}-dimensional, with rows of whole {kind.name} blocks of {kind.block_bytes} bytes, "
                f"got shape {list(data.shape)}"
            )
        self.weight = data if isinstance(data, torch.nn.Parameter) else torch.nn.Parameter(data, requires_grad=False)
        self.qtype = kind.id
        self._width = kind.elements_in(data.shape[-1])

    def dequantize(self, dtype: torch.dtype = torch.float32) -> Tensor:
        """Return the decoded weights."""
        return dequantize(self.weight, self.qtype, dtype)

    def get_extra_state(self) -> Tensor:
        """A tensor, which every format for state dicts can store."""
        return torch.tensor([_STATE_VERSION, self.qtype], device="cpu")

    def set_extra_state(self, state: Tensor) -> None:
        """Does nothing, since the type must be known before the bytes are loaded."""

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        """Takes the bytes together with their type, which may differ from the present one, or changes nothing."""
        data, state = state_dict.get(prefix + "weight"), state_dict.get(prefix + "_extra_state")
        if data is not None:
            if state is None or state.shape != (2,) or int(state[0]) != _STATE_VERSION:
                raise ValueError(
                    f"{prefix}weight must come with a {prefix}_extra_state of [{_STATE_VERSION}, qtype], got {state}"
                )
            kind = find_qtype(int(state[1]))
            shape = (*self.weight.shape[:-1], kind.bytes_of(self._width))
            if data.dtype != torch.uint8 or data.shape != shape or self._width % kind.block_elements:
                raise ValueError(
                    f"{prefix}weight must be uint8 {list(shape)}, for rows of {self._width} {kind.name} elements, "
                    f"got {data.dtype} {list(data.shape)}"
                )
            if self.weight.shape != shape:
                self.weight.data = self.weight.new_empty(shape)
            self.qtype = kind.id
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    def extra_repr(self) -> str:
        return f"{[*self.weight.shape[:-1], self._width]}, qtype={QTYPES[self.qtype].name}"


class Linear(_Packed):
    """``gguf_ops.linear`` as a module. ``.to(dtype)`` converts only the bias.

    Args:
        data: uint8, ``[out_features, bytes]``. It becomes ``weight``, without a copy.
        qtype: A GGML type id or a ``gguf.GGMLQuantizationType``.
        bias: ``[out_features]``. It becomes a parameter that can be trained.
    """

    def __init__(self, data: Tensor, qtype: int, bias: Tensor | None = None) -> None:
        super().__init__(data, qtype)
        self.in_features, self.out_features = self._width, len(data)
        if bias is not None:
            check_float_dtype("bias", bias.dtype if isinstance(bias, Tensor) else type(bias).__name__)
            if bias.shape != (len(data),):
                raise ValueError(f"bias must have shape [{len(data)}], got {list(bias.shape)}")
            if bias.device != data.device:
                raise ValueError(f"bias must be on {data.device}, as data is, got {bias.device}")
        self.bias = bias if bias is None or isinstance(bias, torch.nn.Parameter) else torch.nn.Parameter(bias)

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.qtype, self.bias)


class Embedding(_Packed):
    """``gguf_ops.embed`` as a module. ``.to(dtype)`` changes only the dtype of its results.

    Args:
        data: uint8, ``[num_embeddings, bytes]``. It becomes ``weight``, without a copy.
        qtype: A GGML type id or a ``gguf.GGMLQuantizationType``.
        dtype: That of the results; by default torch's default dtype.
    """

    _like: Tensor

    def __init__(self, data: Tensor, qtype: int, dtype: torch.dtype | None = None) -> None:
        super().__init__(data, qtype)
        self.num_embeddings, self.embedding_dim = len(data), self._width
        dtype = torch.get_default_dtype() if dtype is None else dtype
        check_float_dtype("dtype", dtype)
        # An empty tensor, which `.to(dtype)` converts.
        self.register_buffer("_like", torch.empty(0, dtype=dtype, device=data.device), persistent=False)

    def forward(self, ids: Tensor) -> Tensor:
        return embed(ids, self.weight, self.qtype, self._like.dtype)
