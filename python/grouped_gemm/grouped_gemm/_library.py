"""The operators of the native module."""

from . import _native
from ._runtime import Library

library = Library("grouped_gemm", _native)
