"""DeepSelect's native module of this name, for programs that call it directly. It serves the CPU as well."""

from ._api import NAN_MARKER, get_stride_requirement, select_rows
from ._runtime import Tensor

__all__ = ["get_alignment_requirement", "topk"]


def get_alignment_requirement() -> tuple[int, int]:
    """Return what ``deep_select.get_stride_requirement`` does."""
    return get_stride_requirement()


def _corner(buffer: Tensor, input: Tensor, topk: int) -> Tensor:
    # Whatever else is given passes through, so that the operator's own checks name what is wrong with it.
    if getattr(buffer, "ndim", 0) != 2 or getattr(input, "ndim", 0) != 2 or not hasattr(topk, "__index__"):
        return buffer
    rows, (height, width) = input.shape[0], buffer.shape
    is_larger = height >= rows and width >= topk >= 0 and (height > rows or width > topk)
    return buffer[:rows, :topk] if is_larger else buffer


def topk(
    input: Tensor,
    topk: int,
    begin: Tensor | None,
    end: Tensor | None,
    sorted_value: bool,
    sorted_index: bool,
    output_value: Tensor | None,
    output_idx: Tensor,
    output_idx_offset: Tensor | None,
    idx_oob_fill_value: int,
    value_oob_fill_value: float,
    return_value: bool,
    abort_when_nan_found: bool,
) -> None:
    """Fill ``output_idx``, and ``output_value`` if ``return_value``, as ``deep_select.topk`` would.

    A 2-D buffer may have more rows or columns than the result, which then goes to its first ones. The values have no
    gradient.
    """
    if output_idx is None:
        raise TypeError("output_idx must be a torch or Paddle tensor, got None")
    if return_value and output_value is None:
        raise TypeError("output_value must be a torch or Paddle tensor when return_value is true, got None")
    select_rows.detached(
        input,
        topk,
        sorted_value,
        begin,
        end,
        None,  # indices_type
        sorted_index,
        _corner(output_idx, input, topk),
        output_idx_offset,
        idx_oob_fill_value,
        value_oob_fill_value,
        return_value,
        abort_when_nan_found,
        True,  # do_check_nan
        None,  # page_table
        None,  # page_size
        None,  # page_table_rows
        False,  # relative
        None,  # output_raw_idx
        NAN_MARKER,
        _corner(output_value, input, topk) if return_value else None,
        False,  # return_columns
    )
