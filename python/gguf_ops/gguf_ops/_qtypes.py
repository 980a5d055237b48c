"""The types that can be decoded, with their block sizes, and the dtypes that they decode to."""

from numbers import Integral
from typing import NamedTuple

import torch

from . import _native


class QType(NamedTuple):
    id: int
    name: str
    block_elements: int
    block_bytes: int

    def elements_in(self, size: int) -> int:
        """The number of elements in ``size`` bytes of whole blocks."""
        return size // self.block_bytes * self.block_elements

    def bytes_of(self, elements: int) -> int:
        """The size of that many elements, which are whole blocks."""
        return elements // self.block_elements * self.block_bytes


QTYPES = {fields[0]: QType(*fields) for fields in _native.qtypes()}


def find_qtype(qtype: object) -> QType:
    """Look up a GGML type id or a ``gguf.GGMLQuantizationType``."""
    if isinstance(qtype, bool) or not isinstance(qtype, Integral):
        raise TypeError(f"qtype must be an int, got {type(qtype).__name__}")
    if int(qtype) not in QTYPES:
        choices = ", ".join(f"{each.name} ({each.id})" for each in QTYPES.values())
        raise ValueError(f"qtype must be a type that can be decoded, got {int(qtype)}; these are {choices}")
    return QTYPES[int(qtype)]


def check_float_dtype(name: str, dtype: object) -> None:
    """Refuse at once what a later call of an operator would."""
    if dtype not in (torch.float32, torch.float16, torch.bfloat16):
        raise TypeError(f"{name} must be float32, bfloat16 or float16, got {dtype}")
