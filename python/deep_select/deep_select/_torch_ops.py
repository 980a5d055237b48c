"""The ``torch.library`` operators that tracing and autograd see. Importing this registers them.

vLLM defines ``deep_select::topk`` itself, so none of ours may have that name.
"""

from typing import Any

import torch
from torch import Tensor

from . import _native
from ._runtime.torch_library import define

# The arguments of the binding's `select`, in its order.
_ARGUMENTS = (
    "Tensor input, SymInt topk, bool sorted, Tensor? begin, Tensor? end, ScalarType? indices_type, bool sorted_index, "
    "{output_idx}, Tensor? output_idx_offset, SymInt idx_oob_fill_value, float value_oob_fill_value, "
    "bool return_value, bool abort_when_nan_found, Tensor? page_table, SymInt? page_size, bool return_columns"
)
_INDICES_TYPE, _OUTPUT_IDX, _RETURN_VALUE, _RETURN_COLUMNS = 5, 7, 11, 15


def _select(*args: Any) -> tuple[Tensor, ...]:
    # An operator cannot return None, so an empty tensor stands for a result that was not asked for.
    values, indices, columns = _native.select(*args)
    if values is None:
        values = args[0].new_empty(0)
    if columns is None:
        columns = args[0].new_empty(0, dtype=torch.int32)
    return values, indices, columns


def _fake_select(*args: Any) -> tuple[Tensor, ...]:
    input, topk = args[:2]
    torch._check_value(topk >= 0, lambda: f"topk must be at least 0, got {topk}")
    shape = (*input.shape[:-1], topk)
    return (
        input.new_empty(shape if args[_RETURN_VALUE] else 0),
        input.new_empty(shape, dtype=args[_INDICES_TYPE] or torch.int64),
        input.new_empty(shape if args[_RETURN_COLUMNS] else 0, dtype=torch.int32),
    )


_select_op = define(
    "deep_select::select_rows",
    f"({_ARGUMENTS.format(output_idx='Tensor? output_idx')}) -> (Tensor, Tensor, Tensor)",
    _select,
    _fake_select,
)

# An operator may not return an argument that it writes to, so this one gives only values and columns.
_select_into_op = define(
    "deep_select::select_rows_into",
    f"({_ARGUMENTS.format(output_idx='Tensor(a!) output_idx')}) -> (Tensor, Tensor)",
    lambda *args: _select(*args)[::2],
    lambda *args: _fake_select(*args)[::2],
)


def select(input: Tensor, *rest: Any) -> tuple[Tensor | None, Tensor, Tensor]:
    """The binding's ``select``, by way of the dispatcher."""
    args = (input.detach() if input.requires_grad else input, *rest)
    indices = args[_OUTPUT_IDX]
    if indices is None:
        values, indices, columns = _select_op(*args)
    else:
        values, columns = _select_into_op(*args)
    return values if args[_RETURN_VALUE] else None, indices, columns


def _save_columns(ctx: Any, inputs: tuple[Tensor, Tensor, Tensor], output: Tensor) -> None:
    input, _, columns = inputs
    ctx.width = input.shape[-1]
    ctx.save_for_backward(columns)


def _spread_gradient(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
    # Column -1 goes to a spare column, which is cut off. No other column occurs twice, so nothing has to be summed.
    (columns,) = ctx.saved_tensors
    targets = torch.where(columns < 0, ctx.width, columns).long()
    spread = gradient.new_zeros((*gradient.shape[:-1], ctx.width + 1)).scatter_(-1, targets, gradient)
    return spread[..., :-1], None, None


# Apart from the selection, because autograd cannot be registered for an operator that writes to an argument.
attach_gradient = define(
    "deep_select::attach_gradient",
    "(Tensor input, Tensor values, Tensor columns) -> Tensor",
    lambda input, values, columns: values.clone(),
    lambda input, values, columns: torch.empty_like(values),
    backward=_spread_gradient,
    setup_context=_save_columns,
)
