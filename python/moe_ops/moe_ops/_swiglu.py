"""SwiGLU and its gradients. The last dimension of ``x`` holds H gates ``a`` and then H values ``b``."""

from ._library import library
from ._runtime import Gradient, SavedCall, Tensor


def _backward(call: SavedCall, g: Tensor) -> dict[str, Tensor]:
    dx, dscale = _swiglu_backward(call.x, call.scale, g)
    return {"x": dx, "scale": dscale}


_swiglu_scale = library.operator("swiglu_scale", Gradient(_backward, saved=["x", "scale"]))
_swiglu_backward = library.operator("swiglu_backward")


def fused_swiglu_scale(x: Tensor, scale: Tensor) -> Tensor:
    """Return ``silu(a) * b * scale[row]``, computed in float32 and rounded once. Differentiable in both arguments.

    Args:
        x: Float, ``[..., 2H]``.
        scale: Float, of any shape with one element per row of ``x``.

    Returns:
        ``[..., H]`` in the dtype of ``x``.
    """
    return _swiglu_scale(x, scale)


def fused_swiglu_scale_bwd(x: Tensor, scale: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
    """Return ``(dx, dscale)``, the gradients of ``fused_swiglu_scale`` for the upstream gradient ``g``.

    ``g`` is ``[..., H]`` in the dtype of ``x``. Each gradient has the shape and dtype of its argument.
    """
    if scale is None:
        raise TypeError("scale must be a torch or Paddle tensor, got NoneType")
    return _swiglu_backward.detached(x, scale, g)


def fused_swiglu_bwd(g: Tensor, x: Tensor) -> Tensor:
    """Return the gradient of ``silu(a) * b``, shaped like ``x``. ``g`` is ``[..., H]`` in the dtype of ``x``."""
    return _swiglu_backward.detached(x, None, g)[0]
