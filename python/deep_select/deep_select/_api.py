"""The public functions. An eager call costs little more than a kernel launch, so all checks are in the binding."""

import math
from typing import Any

from ._gradient import TO_COLUMNS
from ._library import library
from ._runtime import Tensor
from ._runtime.frameworks import framework_of

_select_rows = library.operator("select_rows", TO_COLUMNS)
_link_values = library.operator("link_values", TO_COLUMNS)


def topk(
    input: Tensor,
    topk: int,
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
    return_value: bool = True,
    abort_when_nan_found: bool = True,
    *,
    page_table: Tensor | None = None,
    page_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Select the ``topk`` largest elements of each row of ``input``.

    The result is exact, and ties go to the lowest index, so the chosen set depends on the row alone. On a GPU the call
    runs on the current stream and never waits for it. Values carry gradients to ``input``.

    Args:
        input: A torch or Paddle tensor ``[..., n]`` of bfloat16, float16 or float32, with any strides.
        topk: How many elements to select. A row with fewer gives its elements first, then the fill values.
        sorted: Order the result by falling value, and equal values by rising index.
        begin: int32 or int64 ``[...]``: each row's first column, clamped to ``[0, end]``.
        end: int32 or int64 ``[...]``: the column after each row's last, clamped to ``[0, n]``.
        indices_type: The framework's int32 or int64. The default is the dtype of ``output_idx``, else int64.
        sorted_index: Order the result by rising index. With neither order it is unspecified, but repeatable.
        hint: Ignored.
        output_idx: A ``[..., topk]`` tensor to fill and return. It may not overlap itself or another argument.
        output_idx_offset: int32 ``[...]``, added to each row's indices but not to its fills.
        idx_oob_fill_value: The index in slots that a short row leaves over.
        value_oob_fill_value: The value in those slots.
        return_value: Whether to produce the values.
        abort_when_nan_found: What NaN does in the window of a row longer than ``topk``. If true, a GPU kernel traps,
            which ends the CUDA context, and the CPU raises RuntimeError. If false, that row's first index is
            ``0x3F3F3F3F`` and all its other slots hold the fills.
        page_table: int32 ``[..., pages]``. Column ``c`` is reported as
            ``page_table[..., c // page_size] * page_size + c % page_size``, after ordering and before the offset.
        page_size: Columns per page. ``pages * page_size`` must be at least ``n``.

    Returns:
        ``(values, indices)``, both ``[..., topk]``. ``values`` is None unless ``return_value``. Indices are columns of
        ``input``, whatever ``begin`` is.

    Raises:
        TypeError: An argument has the wrong type or dtype.
        ValueError: An argument has a wrong value, shape or device.
        RuntimeError: The wheel cannot serve this GPU, driver or framework version.
    """
    differentiable = bool(
        getattr(input, "requires_grad", False) and return_value and framework_of(input, "input").is_grad_enabled()
    )
    links = differentiable and output_idx is not None
    select = _select_rows.detached if links or return_value is False else _select_rows
    values, indices, columns = select(
        input,
        topk,
        sorted,
        begin,
        end,
        indices_type,
        sorted_index,
        output_idx,
        output_idx_offset,
        idx_oob_fill_value,
        value_oob_fill_value,
        return_value,
        abort_when_nan_found,
        page_table,
        page_size,
        differentiable,
    )
    if links:
        values = _link_values(input, values, columns)
    return values, indices if output_idx is None else output_idx


def get_stride_requirement() -> tuple[int, int]:
    """Return the alignments in bytes of input rows and of output rows at which the kernels are fastest.

    They are the same on every device. Nothing requires them: any alignment gives the same result.
    """
    return 16, 16
