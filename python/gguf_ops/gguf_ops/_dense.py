"""Products for many tokens, and gradients: the weights are decoded piece by piece, and torch multiplies each piece."""

import torch
from torch import Tensor

from ._blocks import dequantize
from ._qtypes import QTYPES

# On a GPU, large pieces keep the dense product efficient, and this leaves room under a limit of 256 MB. On the CPU, a
# piece should still be in the cache when it is multiplied.
_PIECE_BYTES = {"cuda": 224 << 20, "cpu": 8 << 20}

# Dense products are fastest when a piece is a whole number of their tiles. It is also a whole number of blocks.
_TILE = 256

# The types that are a dtype held as bytes.
_PLAIN_DTYPES = {0: torch.float32, 1: torch.float16, 30: torch.bfloat16}


def _working_dtype(like: Tensor) -> torch.dtype:
    """Most CPUs multiply 16-bit floats far more slowly than float32."""
    return torch.float32 if like.device.type == "cpu" else like.dtype


def _piece_length(total: int, bytes_each: int, like: Tensor) -> int:
    """How many of ``total`` rows or columns go into each of as few equal pieces as fit."""
    most = max(_PIECE_BYTES.get(like.device.type, _PIECE_BYTES["cuda"]) // max(bytes_each, 1), 1)
    tile = _TILE if most >= _TILE else 1
    pieces = max(-(-total // (most // tile * tile)), 1)
    return max(-(-total // (pieces * tile)) * tile, 1)


def _is_view_of(data: Tensor, qtype: int, dtype: torch.dtype) -> bool:
    """Whether ``data.view(dtype)`` is the decoded matrix."""
    aligned = data.stride(1) == 1 and (data.stride(0) | data.storage_offset() | data.data_ptr()) % dtype.itemsize == 0
    return _PLAIN_DTYPES.get(qtype) == dtype and aligned


def multiply(x: Tensor, data: Tensor, qtype: int, bias: Tensor | None) -> Tensor:
    """Return ``x @ W.T + bias`` for checked arguments that are not empty. Autograd does not see this."""
    outputs, inputs, dtype = data.shape[0], x.shape[-1], _working_dtype(x)
    y = x.new_empty((*x.shape[:-1], outputs))
    tokens, results = x.reshape(-1, inputs).to(dtype), y.view(-1, outputs)
    is_view = _is_view_of(data, qtype, dtype)
    # A piece of data with other strides is copied before it is decoded.
    row_bytes = inputs * dtype.itemsize + data.shape[1] * (data.stride(1) != 1)
    length = outputs if is_view and dtype == x.dtype else _piece_length(outputs, row_bytes, x)
    buffer = tokens.new_empty((0 if is_view else min(length, outputs), inputs))

    for start in range(0, outputs, length):
        rows, result = data[start : start + length], results[:, start : start + length]
        weight = rows.view(dtype) if is_view else dequantize(rows, qtype, dtype, out=buffer[: len(rows)])
        out = result if dtype == x.dtype else tokens.new_empty(result.shape)
        if bias is None:
            torch.mm(tokens, weight.T, out=out)
        else:
            torch.addmm(bias[start : start + length].to(dtype), tokens, weight.T, out=out)
        if out is not result:
            result.copy_(out)
    return y


def multiply_transposed(gradient: Tensor, data: Tensor, qtype: int) -> Tensor:
    """Return ``gradient @ W``. It is made of calls that can be traced and differentiated."""
    kind, dtype = QTYPES[qtype], _working_dtype(gradient)
    outputs, inputs = data.shape[0], kind.elements_in(data.shape[1])
    # Pieces of whole columns need no sum across pieces. Only a matrix too tall for that is also cut across.
    height = _piece_length(outputs, _TILE * dtype.itemsize, gradient)
    width = max(_piece_length(inputs, height * dtype.itemsize, gradient), _TILE)
    working, columns = gradient.to(dtype), []
    with torch.autocast(gradient.device.type if gradient.is_cuda else "cpu", enabled=False):
        for left in range(0, max(inputs, 1), width):
            strip = data[:, kind.bytes_of(left) : kind.bytes_of(left + width)]
            total = working[..., :height] @ dequantize(strip[:height], qtype, dtype)
            for top in range(height, outputs, height):
                part = working[..., top : top + height] @ dequantize(strip[top : top + height], qtype, dtype)
                total = total.float() + part
            columns.append(total.to(gradient.dtype))
    return columns[0] if len(columns) == 1 else torch.cat(columns, -1)
