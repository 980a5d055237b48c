"""The public functions. All checks are in the binding."""

import math
import sys
from typing import Any

from ._gradient import TO_COLUMNS
from ._library import library
from ._result import TopkResult
from ._runtime import Tensor
from ._runtime.frameworks import framework_of

select_rows = library.operator("select_rows", TO_COLUMNS)
_link_values = library.operator("link_values", TO_COLUMNS)

NAN_MARKER = 0x3F3F3F3F

_select_if_plain = select_rows._run_if_plain
_new_tuple = tuple.__new__

# torch.export.load needs the result's type before any call.
if hasattr(getattr(sys.modules.get("torch"), "Tensor", None), "__dlpack_c_exchange_api__"):
    from . import _torch_export  # noqa: F401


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
    do_check_nan: bool = True,
    *,
    page_table: Tensor | None = None,
    page_size: int | None = None,
    page_table_rows: Tensor | None = None,
    relative: bool = False,
    output_raw_idx: Tensor | None = None,
    nan_marker: int = NAN_MARKER,
) -> TopkResult:
    """Select the ``topk`` largest elements of each row of ``input``.

    The result is exact, and ties go to the lowest index, so the chosen set depends on the row alone. On a GPU the call
    runs on the current stream and never waits for it. Values carry gradients to ``input``.

    ``begin``, ``end``, ``output_idx_offset`` and ``page_table_rows`` broadcast to the leading shape ``[...]``. With a
    2-D input they may also have any shape with one element for each row.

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
            ``nan_marker`` and all its other slots hold the fills.
        do_check_nan: If false, NaN is simply the largest value, and equal to any other NaN.
        page_table: int32 ``[..., pages]``. Index ``i`` is reported as
            ``page_table[..., i // page_size] * page_size + i % page_size``, after ordering and before the offset.
        page_size: Columns per page. If the pages do not cover a row's window, the window ends where they do.
        page_table_rows: int32 ``[...]``: the row of a 2-D ``page_table`` that each row uses, clamped to the table.
        relative: Count indices from the row's ``begin``. The page table and the offset then apply to those.
        output_raw_idx: A second ``[..., topk]`` tensor to fill: the indices before the page table and the offset.
        nan_marker: The first index of a row that is marked for NaN. With -1 that slot holds the fill as well.

    Returns:
        The named tuple ``(values, indices)``, both ``[..., topk]``. ``values`` is None unless ``return_value``.

    Raises:
        TypeError: An argument has the wrong type or dtype.
        ValueError: An argument has a wrong value, shape or device.
        RuntimeError: The wheel cannot serve this GPU, driver or framework version.
    """
    args = (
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
        do_check_nan,
        page_table,
        page_size,
        page_table_rows,
        relative,
        output_raw_idx,
        nan_marker,
        None,  # output_value
        False,  # return_columns
    )
    # A call takes little longer than its launch, so even the frames of Operator.run_if_plain and TopkResult() count.
    compiler = sys.modules.get("torch.compiler")
    if compiler is not None and not compiler.is_dynamo_compiling():
        results = _select_if_plain(args, 0 if return_value is False else 1)
        if results is not NotImplemented:
            return _new_tuple(TopkResult, (results[0], results[1] if output_idx is None else output_idx))
    values, indices = _select_in_framework(args, return_value, output_idx is not None or output_raw_idx is not None)
    return TopkResult(values, indices if output_idx is None else output_idx)


def _select_in_framework(args: tuple[Any, ...], return_value: bool, writes: bool) -> tuple[Tensor, Tensor]:
    """For a call that is traced or differentiated, or whose tensors are not plain ones of torch."""
    input, torch = args[0], sys.modules.get("torch")
    if torch is not None and torch.compiler.is_compiling():
        from . import _torch_export  # noqa: F401

    differentiable = bool(
        getattr(input, "requires_grad", False) and return_value and framework_of(input, "input").is_grad_enabled()
    )
    links = differentiable and writes
    select = select_rows.detached if links or return_value is False else select_rows
    values, indices, columns = select(*args[:-1], differentiable)
    return _link_values(input, values, columns) if links else values, indices


def get_stride_requirement() -> tuple[int, int]:
    """Return the alignments in bytes of input rows and of output rows at which the kernels are fastest.

    They are the same on every device. Nothing requires them: any alignment gives the same result.
    """
    return 16, 16
