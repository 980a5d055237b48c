"""The Python half of the operator runtime. Every wheel carries its own copy, as its ``_runtime`` subpackage."""

from .frameworks import Tensor
from .gradient import Gradient, SavedCall
from .operator import Detour, Library, Operator

__all__ = ["Detour", "Gradient", "Library", "Operator", "SavedCall", "Tensor"]
