"""An example of a wheel that another Bazel module builds with our rules and our runtime."""

from . import _native
from ._runtime import Library, Tensor

_saxpy = Library("saxpy", _native).operator("saxpy")


def saxpy_(a: float, x: Tensor, y: Tensor) -> None:
    """Add ``a * x`` to the contiguous ``y``. Both are float32 torch or Paddle tensors of one shape, on one GPU."""
    _saxpy(x, y, a)
