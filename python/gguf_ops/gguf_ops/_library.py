"""The one table of this package's operators."""

from . import _native
from ._retired import RETIRED
from ._runtime import Library

library = Library("gguf_ops", _native, RETIRED)
