"""Finds the results of a call on fake or meta tensors, by running the operator's own checks and allocations."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

# TensorView's numbers for the devices that are no GPU.
_DEVICES = {"cpu": -1, "meta": -2}

# A size that depends on the data has no example value, so the checks get a stand-in for it. No rows are valid for every
# operator, and the second is a width that all block sizes divide. The real call checks the real sizes.
_STAND_INS = (0, 1024)


class Layout(NamedTuple):
    dtype: torch.dtype
    device: int
    sizes: tuple[Any, ...]
    strides: list[int]
    storage: int  # the same number for tensors that share memory
    byte_offset: int


class Tracer:
    """Answers the questions of the binding's TracedCall."""

    def __init__(self, stand_in: int) -> None:
        self._stand_in = stand_in
        self._storages: dict[int, int] = {}
        self.used_stand_in = False

    def value_of(self, size: Any) -> Any:
        """The example value of a size. Reading it this way puts no guard on the traced program."""
        if not isinstance(size, torch.SymInt):
            return size
        if size.node.hint is not None:
            return int(size.node.hint)
        self.used_stand_in = True
        environment, formula = size.node.shape_env, size.node.expr
        examples = getattr(environment, "backed_var_to_val", None) or environment.var_to_val
        return int(formula.xreplace({symbol: examples.get(symbol, self._stand_in) for symbol in formula.free_symbols}))

    def layout_of(self, tensor: torch.Tensor) -> Layout:
        return Layout(
            tensor.dtype,
            _DEVICES.get(tensor.device.type, tensor.device.index or 0),
            tuple(tensor.shape),
            [self.value_of(stride) for stride in tensor.stride()],
            self._storages.setdefault(tensor.untyped_storage()._cdata, len(self._storages)),
            self.value_of(tensor.storage_offset()) * tensor.element_size(),
        )

    def new_count(self) -> Any:
        """A size that the operator reads from the GPU."""
        return torch.library.get_ctx().new_dynamic_size()


def empty_results(trace: Callable[..., Any], args: Sequence[Any]) -> list[torch.Tensor | None]:
    """Return an uninitialized tensor, or None, for each result of the operator whose ``trace`` this is."""
    refusals = []
    for stand_in in _STAND_INS:
        tracer = Tracer(stand_in)
        try:
            results = trace(tracer, *args)
        except ValueError as refusal:
            refusals.append(refusal)
            if not tracer.used_stand_in:
                break
        else:
            like = args[0] if isinstance(args[0], torch.Tensor) else args[0][0]
            return [result and like.new_empty(result[0], dtype=result[1]) for result in results]
    raise refusals[0]
