"""Exact, repeatable top-k selection for torch and Paddle tensors, on NVIDIA GPUs and the CPU."""

from ._api import get_stride_requirement, topk
from ._build_info import VERSION as _VERSION

__version__: str = _VERSION

__all__ = ["__version__", "get_stride_requirement", "topk"]
