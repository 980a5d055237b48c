"""The operators of the native module."""

from . import _native
from ._retired import RETIRED
from ._runtime import Library

library = Library("moe_ops", _native, RETIRED)
