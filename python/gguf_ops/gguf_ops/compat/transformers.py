"""What ``GgufKernel`` of ``transformers.integrations.gguf.kernels`` asks of a module. Products have the dtype of x."""

import torch
from torch import Tensor

from .. import _blocks, _products
from .._qtypes import QTYPES
from ._checks import check_rows, with_shape

__all__ = ["GEMV_TYPES", "dequantize", "get_rows", "mul_mat_id", "mul_mat_vec"]

GEMV_TYPES = frozenset(QTYPES)


def mul_mat_vec(weight: Tensor, x: Tensor, ggml_type: int, out_features: int) -> Tensor:
    """``linear``, for any number of rows of ``x``."""
    check_rows("out_features", out_features, weight)
    return _products.linear(x, weight, ggml_type)


def mul_mat_id(blocks: Tensor, x: Tensor, ids: Tensor, ggml_type: int, out_features: int) -> Tensor:
    """``linear_experts``: the result is ``[tokens, choices, out_features]``."""
    check_rows("out_features", out_features, blocks)
    return _products.linear_experts(x, blocks, ggml_type, ids)


def dequantize(weight: Tensor, ggml_type: int, rows: int, cols: int, dtype: torch.dtype) -> Tensor:
    """Decode to ``[rows, cols]``."""
    return with_shape(_blocks.dequantize(weight, ggml_type, dtype), rows, cols)


def get_rows(weight: Tensor, indices: Tensor, ggml_type: int, cols: int, dtype: torch.dtype) -> Tensor:
    """Decode the rows ``indices`` to ``[indices.numel(), cols]``."""
    return with_shape(_blocks.embed(indices, weight, ggml_type, dtype), indices.numel(), cols)
