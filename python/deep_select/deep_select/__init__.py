"""Exact, repeatable top-k selection and token sampling for torch and Paddle tensors, on NVIDIA GPUs and the CPU."""

from . import compat, deep_select_cuda, interface
from ._api import get_stride_requirement, topk
from ._build_info import VERSION as _VERSION
from ._sampling import Sampled, filter_logits, sample

__version__: str = _VERSION

__all__ = [
    "Sampled",
    "__version__",
    "compat",
    "deep_select_cuda",
    "filter_logits",
    "get_stride_requirement",
    "interface",
    "sample",
    "topk",
]
