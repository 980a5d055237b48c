"""The schemas that earlier releases gave torch, which exported programs name. Today's operators serve them."""

from collections.abc import Callable
from typing import Any

from ._runtime import Tensor

_SELECT = (
    "Tensor input, SymInt topk, bool sorted, Tensor? begin, Tensor? end, ScalarType? indices_type, bool sorted_index, "
    "{} output_idx, Tensor? output_idx_offset, SymInt idx_oob_fill_value, float value_oob_fill_value, "
    "bool return_value, bool abort_when_nan_found, Tensor? page_table, SymInt? page_size, bool return_columns"
)
_NAN_MARKER = 0x3F3F3F3F


def _select(today: Any, *args: Any) -> tuple[Tensor, ...]:
    *unchanged, page_table, page_size, return_columns = args
    do_check_nan, page_table_rows, relative, output_raw_idx, output_value = True, None, False, None, None
    paging = (page_table, page_size, page_table_rows, relative, output_raw_idx)
    results = today.select_rows.detached(*unchanged, do_check_nan, *paging, _NAN_MARKER, output_value, return_columns)
    return tuple(args[0].new_empty(0) if result is None else result for result in results)


RETIRED: dict[str, Callable[..., Any]] = {
    f"select_rows({_SELECT.format('Tensor?')}) -> (Tensor, Tensor, Tensor)": _select,
    f"select_rows_into({_SELECT.format('Tensor(a!)')}) -> (Tensor, Tensor)": lambda *args: _select(*args)[::2],
    "attach_gradient(Tensor input, Tensor values, Tensor columns) -> Tensor": (
        lambda today, *args: today.link_values(*args)
    ),
}
