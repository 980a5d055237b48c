"""The grouped product as an operator: its gradient, and when a CUDA graph may hold it."""

from torch import Tensor

from . import _cublas, _native
from ._library import library
from ._route import has_own_kernel
from ._runtime import Gradient, Operator, SavedCall

# Narrower rows than these, in 16-bit elements, are not aligned for our kernels.
_ROW_ALIGNMENT = 8

_native.set_cublas_loader(lambda: _cublas.load())


def _is_capturable(a: Tensor, b: Tensor, sizes: Tensor, _: bool, trans_b: bool, __: object, accumulate: bool) -> bool:
    """A graph would keep the values that CPU sizes had when it was captured, and cuBLAS waits for sizes on the GPU."""
    if not (a.is_cuda and sizes.is_cuda and a.ndim == 2 and b.ndim >= 2):
        return False
    widths = a.shape[1], b.shape[-2 if trans_b else -1]
    return all(width % _ROW_ALIGNMENT == 0 for width in widths) and has_own_kernel(a.device.index, accumulate)


def _backward(call: SavedCall, gradient: Tensor) -> dict[str, Tensor]:
    def product(left: Tensor, right: Tensor, trans_a: bool, trans_b: bool) -> Tensor:
        return gmm(left, right, call.batch_sizes, trans_a, trans_b, None, False)

    a, b, g = call.a, call.b, gradient.contiguous()
    gradients = {}
    if call.needs("a"):
        gradients["a"] = product(b, g, False, True) if call.trans_a else product(g, b, False, not call.trans_b)
    if call.needs("b"):
        gradients["b"] = product(g, a, True, False) if call.trans_b else product(a, g, not call.trans_a, False)
    return gradients


gmm: Operator = library.operator(
    "gmm",
    Gradient(_backward, saved={"a": ["b"], "b": ["a"], "batch_sizes": ["a", "b"]}),
    autocast=["a", "b"],
    capturable=_is_capturable,
    overwrites_history=True,
)
