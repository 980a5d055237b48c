"""Gives the dispatcher its arguments as the binding would read them.

The dispatcher has conversions of its own: it takes 2 for True and True for 1, and refuses NumPy's bool. Without this
step a compiled call would take and refuse other arguments than an eager one. ``torch.compile`` can trace all of it.
"""

import operator
from typing import Any

import torch

from .signature import Parameter

_INT64_LIMIT = 2**63


def _wrong(name: str, wanted: str, given: Any) -> TypeError:
    return TypeError(f"{name} must be {wanted}, got {type(given).__name__}")


def _integer(given: Any, name: str) -> Any:
    if isinstance(given, bool) or not (isinstance(given, (int, torch.SymInt)) or hasattr(given, "__index__")):
        raise _wrong(name, "an int", given)
    if type(given) is not int and not isinstance(given, torch.SymInt):
        given = int(given) if isinstance(given, int) else operator.index(given)  # an IntEnum cannot be traced by index
    # The comparison would cost a traced size a guard, and the dispatcher refuses the same numbers.
    if not torch.compiler.is_compiling() and type(given) is int and not -_INT64_LIMIT <= given < _INT64_LIMIT:
        raise ValueError(f"{name} must fit in 64 bits, got {given}")
    return given


def _real(given: Any, name: str) -> Any:
    if type(given) is float:
        return given
    if not (isinstance(given, (int, float)) or hasattr(given, "__float__") or hasattr(given, "__index__")):
        raise _wrong(name, "a float", given)
    return float(given)


def _flag(given: Any, name: str) -> bool:
    if isinstance(given, bool):
        return given
    if not (given == 0 or given == 1 if isinstance(given, int) else _is_numpy_bool(given)):
        raise _wrong(name, "a bool", given)
    return bool(given)


def _is_numpy_bool(given: Any) -> bool:
    # While it is traced, a NumPy scalar is an array without dimensions.
    kind = type(given).__name__
    return kind.startswith("bool") or (kind == "ndarray" and torch.as_tensor(given).dtype is torch.bool)


def _item(given: Any, kind: str, name: str) -> Any:
    if kind in ("int", "SymInt"):
        return _integer(given, name)
    if kind == "float":
        return _real(given, name)
    if kind == "bool":
        return _flag(given, name)
    if kind == "Tensor" and not isinstance(given, torch.Tensor):
        raise _wrong(name, "a torch tensor", given)
    if kind == "ScalarType" and not isinstance(given, torch.dtype):
        raise TypeError(f"{name} must be a torch dtype, got {given!r}")
    if kind == "str" and not isinstance(given, str):
        raise _wrong(name, "a str", given)
    return given


def convert(parameter: Parameter, given: Any) -> Any:
    """Return an argument in the type of its schema, or raise what the binding would."""
    if given is None and parameter.optional:
        return None
    if not parameter.is_list:
        return _item(given, parameter.type, parameter.name)
    if not isinstance(given, (list, tuple)):
        raise _wrong(parameter.name, "a list or tuple", given)
    name = parameter.name if parameter.type == "Tensor" else f"every item of {parameter.name}"
    return [_item(item, parameter.type, name) for item in given]
