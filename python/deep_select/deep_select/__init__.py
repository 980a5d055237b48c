"""Exact, repeatable top-k selection for torch and Paddle tensors, on NVIDIA GPUs and the CPU."""

from . import compat, deep_select_cuda, interface
from ._api import get_stride_requirement, topk
from ._build_info import VERSION as _VERSION

__version__: str = _VERSION

__all__ = ["__version__", "compat", "deep_select_cuda", "get_stride_requirement", "interface", "topk"]
