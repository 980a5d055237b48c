"""DeepSelect's module of this name, for programs that import from it."""

from ._api import get_stride_requirement, topk

__all__ = ["get_stride_requirement", "topk"]
