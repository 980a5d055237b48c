"""Rotary position embedding for vision towers."""

from ._library import library
from ._runtime import Gradient, Operator, SavedCall, Tensor


def _backward(call: SavedCall, g: Tensor) -> dict[str, Tensor]:
    return {"x": _rotary(g, call.freqs, not call.inverse)}


_rotary: Operator = library.operator("rotary", Gradient(_backward, saved=["freqs"]))


def fused_apply_rotary_pos_emb_vision(x: Tensor, freqs: Tensor) -> Tensor:
    """With ``p`` and ``q`` the halves of each head, return ``(p cos - q sin, q cos + p sin)``. Needs a GPU.

    It is computed in float32 and rounded once, and is differentiable in ``x`` only.

    Args:
        x: Float, ``[S, heads, D]`` or ``[B, S, heads, D]``.
        freqs: Float, ``[S, D / 2]``: the angles.
    """
    return _rotary(x, freqs, False)
