"""Rotary position embedding for vision towers."""

from ._dispatch import call_with_gradient
from ._runtime.frameworks import Tensor


def fused_apply_rotary_pos_emb_vision(x: Tensor, freqs: Tensor) -> Tensor:
    """With ``p`` and ``q`` the halves of each head, return ``(p cos - q sin, q cos + p sin)``. Needs a GPU.

    It is computed in float32 and rounded once, and is differentiable in ``x`` only.

    Args:
        x: Float, ``[S, heads, D]`` or ``[B, S, heads, D]``.
        freqs: Float, ``[S, D / 2]``: the angles.
    """
    return call_with_gradient("rotary", x, freqs, False)
