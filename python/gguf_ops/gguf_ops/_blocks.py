"""Conversions between packed blocks and floating-point tensors."""

from numbers import Integral

import torch

from . import _native, _torch_ops
from ._runtime.frameworks import needs_dispatcher


def _type_id(qtype: object) -> int:
    """The plain int that torch.ops needs."""
    if isinstance(qtype, bool) or not isinstance(qtype, Integral):
        raise TypeError(f"qtype must be an int, got {type(qtype).__name__}")
    return int(qtype)


def dequantize(
    data: torch.Tensor, qtype: int, dtype: torch.dtype = torch.float16, *, out: torch.Tensor | None = None
) -> torch.Tensor:
    """Decode packed blocks, on the CPU or a GPU.

    Args:
        data: uint8, ``[..., bytes]``. Each row is a whole number of blocks.
        qtype: A GGML type id or a ``gguf.GGMLQuantizationType``.
        dtype: float32, float16 or bfloat16. Values are computed in float32 and rounded once.
        out: Where to write the result. It has that ``dtype``, and its rows are contiguous and evenly spaced.

    Returns:
        ``[..., elements]`` on the device of ``data``; ``out`` if that was given.
    """
    if out is not None:
        _torch_ops.check_writable(out, "out")
    if not needs_dispatcher(data, differentiable=False):
        return _native.dequantize(data, qtype, dtype, out)
    if out is None:
        return _torch_ops.dequantize(data, _type_id(qtype), dtype)
    _torch_ops.dequantize_into(data, _type_id(qtype), dtype, out)
    return out


def embed(ids: torch.Tensor, data: torch.Tensor, qtype: int, dtype: torch.dtype = torch.float16) -> torch.Tensor:
    """Decode only the rows ``ids`` of a packed table, on the CPU or a GPU.

    Args:
        ids: int32 or int64, of any shape. An id that is negative or past the last row gives a row of zeros.
        data: uint8, ``[rows, bytes]``, on the device of ``ids``.
        qtype: A GGML type id or a ``gguf.GGMLQuantizationType``.
        dtype: float32, float16 or bfloat16.

    Returns:
        ``[*ids.shape, elements]``.
    """
    if needs_dispatcher(ids, differentiable=False) or needs_dispatcher(data, differentiable=False):
        return _torch_ops.embed(ids, data, _type_id(qtype), dtype)
    return _native.embed(ids, data, qtype, dtype)


def quantize(x: torch.Tensor, qtype: int) -> torch.Tensor:
    """Pack a CPU tensor into blocks.

    Args:
        x: Finite float32, float16 or bfloat16, ``[..., elements]``. Each row is a whole number of blocks.
        qtype: Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q8_K, TQ1_0, TQ2_0 or MXFP4, as a GGML type id or a
            ``gguf.GGMLQuantizationType``. The other types have no closed form.

    Returns:
        uint8, ``[..., bytes]``.
    """
    if needs_dispatcher(x, differentiable=False):
        return _torch_ops.quantize(x, _type_id(qtype))
    return _native.quantize(x, qtype)
