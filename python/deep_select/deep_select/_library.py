"""The operators of the native module.

vLLM defines ``deep_select::topk`` and ``deep_select::get_alignment_requirement`` itself, so none may have those names.
"""

from . import _native
from ._retired import RETIRED
from ._runtime import Library

library = Library("deep_select", _native, RETIRED)
