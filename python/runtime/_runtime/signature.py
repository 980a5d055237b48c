"""An operator's parameters and results, as its line of the binding states them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .frameworks import Tensor


class Parameter(NamedTuple):
    name: str
    type: str  # as torch's schemas spell it: Tensor, SymInt, int, float, bool, str or ScalarType
    written: bool
    optional: bool
    is_list: bool


class Signature:
    """The parsed form of ``"name(a, b) -> (c, d)"`` and of the kinds that the binding deduced."""

    def __init__(self, text: str, kinds: Sequence[str]) -> None:
        head, _, tail = text.replace(" ", "").partition("->")
        self.name, _, names = head.removesuffix(")").partition("(")
        self.parameters = tuple(
            Parameter(name, kind.rstrip("!?[]"), "!" in kind, "?" in kind, "[]" in kind)
            for name, kind in zip(names.split(","), kinds, strict=True)
        )
        self.names = tuple(parameter.name for parameter in self.parameters)
        self.results = tuple(tail.strip("()").split(",")) if tail else ()
        self.tensor_positions = tuple(i for i, each in enumerate(self.parameters) if each.type == "Tensor")

    def tensors(self, args: Sequence[Any]) -> list[tuple[Parameter, Tensor]]:
        """List what was given in the places of tensors, with the items of lists one by one."""
        found = []
        for position in self.tensor_positions:
            parameter, given = self.parameters[position], args[position]
            if parameter.is_list and isinstance(given, (list, tuple)):
                found += [(parameter, item) for item in given]
            elif given is not None:
                found.append((parameter, given))
        return found

    def pack(self, results: Sequence[Tensor | None]) -> Any:
        """Return the results as a call does: None, the only one, or a tuple."""
        return tuple(results) if len(results) > 1 else results[0] if results else None

    def unpack(self, returned: Any) -> tuple[Tensor | None, ...]:
        return tuple(returned) if len(self.results) > 1 else (returned,) * len(self.results)
