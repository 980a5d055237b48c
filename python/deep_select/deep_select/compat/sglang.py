"""Stands in for ``sglang.kernels.ops.attention.deep_select`` of SGLang 1.0.1."""

import math
from typing import Any

from .. import _api, _variants
from .._result import TopkResult
from .._runtime import Tensor
from .._runtime.frameworks import framework_of

__all__ = [
    "get_input_stride_alignment_bytes",
    "get_output_stride_alignment_bytes",
    "is_deep_select_supported",
    "topk",
    "topk_page_transform",
]


def get_input_stride_alignment_bytes() -> int:
    """Return SGLang's own figure, so that its buffers keep their layout. These kernels take any alignment."""
    return 128


def get_output_stride_alignment_bytes() -> int:
    """Return SGLang's own figure, so that its buffers keep their layout. These kernels take any alignment."""
    return 32


def is_deep_select_supported() -> bool:
    """Return whether this wheel has kernels for torch's current GPU."""
    import torch

    if torch.version.cuda is None or not torch.cuda.is_available():
        return False
    return _variants.serves(torch.cuda.current_device())


def topk(
    input: Tensor,
    topk: int,
    *,
    sorted: bool = False,
    begin: Tensor | None = None,
    end: Tensor | None = None,
    indices_type: Any = None,
    sorted_index: bool = False,
    hint: Any = None,
    output_idx: Tensor | None = None,
    output_idx_offset: Tensor | None = None,
    idx_oob_fill_value: int = 2147483647,
    value_oob_fill_value: float = -math.inf,
    return_value: bool = False,
    abort_when_nan_found: bool = False,
) -> TopkResult:
    """``deep_select.topk`` with SGLang's defaults: int32 indices, no values, and no abort on NaN."""
    if indices_type is None and output_idx is None:
        indices_type = framework_of(input, "input").int32
    return _api.topk(
        input,
        topk,
        sorted,
        begin,
        end,
        indices_type,
        sorted_index,
        hint,
        output_idx,
        output_idx_offset,
        idx_oob_fill_value,
        value_oob_fill_value,
        return_value,
        abort_when_nan_found,
    )


def topk_page_transform(
    input: Tensor,
    topk: int,
    *,
    page_table: Tensor,
    page_size: int,
    end: Tensor | None = None,
    sorted_index: bool = False,
    output_idx: Tensor | None = None,
    idx_oob_fill_value: int = -1,
    abort_when_nan_found: bool = False,
) -> Tensor:
    """Return each row's ``topk`` best columns as int32 slots of a paged cache, and ``idx_oob_fill_value`` past them."""
    return _api.topk(
        input,
        topk,
        end=end,
        indices_type=framework_of(input, "input").int32,
        sorted_index=sorted_index,
        output_idx=output_idx,
        idx_oob_fill_value=idx_oob_fill_value,
        return_value=False,
        abort_when_nan_found=abort_when_nan_found,
        page_table=page_table,
        page_size=page_size,
    ).indices
