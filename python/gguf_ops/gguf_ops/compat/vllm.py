"""The GGUF operators of vLLM's plug-in and of SGLang. In spite of their names, these do not quantize activations."""

import torch
from torch import Tensor

from .._blocks import dequantize
from .._products import linear, linear_experts
from ._checks import check_rows, with_shape

__all__ = ["ggml_dequantize", "ggml_moe_a8_vec", "ggml_mul_mat_a8", "ggml_mul_mat_vec_a8"]


def ggml_dequantize(W: Tensor, quant_type: int, m: int, n: int, dtype: torch.dtype | None = None) -> Tensor:
    """Decode all of ``W``, in order, to ``[m, n]``. The default dtype is float16."""
    return with_shape(dequantize(W, quant_type, torch.float16 if dtype is None else dtype), m, n)


def ggml_mul_mat_a8(W: Tensor, X: Tensor, quant_type: int, row: int) -> Tensor:
    """``linear``, where ``W`` has ``row`` rows."""
    check_rows("row", row, W)
    return linear(X, W, quant_type)


ggml_mul_mat_vec_a8 = ggml_mul_mat_a8


def ggml_moe_a8_vec(
    X: Tensor, W: Tensor, topk_ids: Tensor, top_k: int, quant_type: int, row: int, tokens: int
) -> Tensor:
    """``linear_experts``, as ``[tokens * top_k, row]``. ``topk_ids`` has ``tokens * top_k`` elements, in any shape."""
    check_rows("row", row, W)
    if topk_ids.numel() != tokens * top_k:
        raise ValueError(f"topk_ids must hold {tokens} x {top_k} ids, got shape {list(topk_ids.shape)}")
    return linear_experts(X, W, quant_type, topk_ids.reshape(tokens, top_k)).flatten(0, 1)
