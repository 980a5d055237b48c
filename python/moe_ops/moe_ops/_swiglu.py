"""SwiGLU and its gradients. The last dimension of ``x`` holds H gates ``a`` and then H values ``b``."""

from ._dispatch import call, call_with_gradient
from ._runtime.frameworks import Tensor


def fused_swiglu_scale(x: Tensor, scale: Tensor) -> Tensor:
    """Return ``silu(a) * b * scale[row]``, computed in float32 and rounded once. Differentiable in both arguments.

    Args:
        x: Float, ``[..., 2H]``.
        scale: Float, of any shape with one element per row of ``x``.

    Returns:
        ``[..., H]`` in the dtype of ``x``.
    """
    return call_with_gradient("swiglu_scale", x, scale)


def fused_swiglu_scale_bwd(x: Tensor, scale: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
    """Return ``(dx, dscale)``, the gradients of ``fused_swiglu_scale`` for the upstream gradient ``g``.

    ``g`` is ``[..., H]`` in the dtype of ``x``. Each gradient has the shape and dtype of its argument.
    """
    return call("swiglu_scale_backward", x, scale, g)


def fused_swiglu_bwd(g: Tensor, x: Tensor) -> Tensor:
    """Return the gradient of ``silu(a) * b``, shaped like ``x``. ``g`` is ``[..., H]`` in the dtype of ``x``."""
    return call("swiglu_backward", x, g)
