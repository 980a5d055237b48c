"""Conversions between packed blocks and floating-point tensors."""

import torch

from ._library import library

_dequantize = library.operator("dequantize")
_embed = library.operator("embed")
_quantize = library.operator("quantize")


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
    values = _dequantize.detached(data, qtype, dtype, out)
    return values if out is None else out


def embed(ids: torch.Tensor, data: torch.Tensor, qtype: int, dtype: torch.dtype = torch.float16) -> torch.Tensor:
    """Decode only the rows ``ids`` of a packed table, on the CPU or a GPU.

    Args:
        ids: int32 or int64, of any shape. An id that is negative or past the last row gives a row of zeros.
        data: uint8, ``[rows, bytes]``, on the device of ``ids``. Of a stack ``[experts, rows, bytes]``, the ids pick
            whole matrices.
        qtype: A GGML type id or a ``gguf.GGMLQuantizationType``.
        dtype: float32, float16 or bfloat16.

    Returns:
        ``[*ids.shape, elements]``, or ``[*ids.shape, rows, elements]`` from a stack.
    """
    return _embed.detached(ids, data, qtype, dtype)


def quantize(x: torch.Tensor, qtype: int) -> torch.Tensor:
    """Pack a CPU tensor into blocks.

    Args:
        x: Finite float32, float16 or bfloat16, ``[..., elements]``. Each row is a whole number of blocks.
        qtype: Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q8_K, TQ1_0, TQ2_0 or MXFP4, as a GGML type id or a
            ``gguf.GGMLQuantizationType``. The other types have no closed form.

    Returns:
        uint8, ``[..., bytes]``.
    """
    return _quantize.detached(x, qtype)
