"""Normalization and position embedding, on the CPU or a GPU."""

import torch

from ._library import library
from ._runtime import Gradient, SavedCall


def _rmsnorm_backward(call: SavedCall, gradient: torch.Tensor) -> dict[str, torch.Tensor]:
    x, weight = call.x, call.weight
    scale = torch.rsqrt(x.float().square().mean(-1, keepdim=True) + call.eps)
    normalized, gradient = x * scale, gradient.float()
    weighted = gradient * weight
    x_gradient = scale * (weighted - normalized * (weighted * normalized).mean(-1, keepdim=True))
    return {"x": x_gradient.to(x.dtype), "weight": (gradient * normalized).sum_to_size(weight.shape).to(weight.dtype)}


_rmsnorm = library.operator("rmsnorm", Gradient(_rmsnorm_backward, saved=["x", "weight"]))
_rope = library.operator("rope_")


def rmsnorm(x: torch.Tensor, weight: torch.Tensor, eps: float) -> torch.Tensor:
    """Return ``x * weight / sqrt(mean(x ** 2) + eps)``, with the mean over the last dimension.

    It is computed in float32 and rounded once to the dtype of ``x``, and is differentiable in ``x`` and ``weight``.

    Args:
        x: float32, float16 or bfloat16, ``[..., width]``.
        weight: ``[width]``, in any of those dtypes; GGUF files hold it as float32.
        eps: Not negative.
    """
    return _rmsnorm(x, weight, eps)


def rope_(
    x: torch.Tensor,
    rotary_dim: int,
    start_pos: int = 0,
    freq_base: float = 10_000.0,
    *,
    interleaved: bool,
    positions: torch.Tensor | None = None,
    inv_freq: torch.Tensor | None = None,
) -> torch.Tensor:
    """Apply rotary position embedding in place, and return ``x``. It has no gradient.

    For token ``l`` of a sequence, pair ``i`` turns by ``(start_pos + l) * freq_base ** (-2 * i / rotary_dim)``.

    Args:
        x: float32, float16 or bfloat16, ``[batch, length, heads, D]``. Only the last dimension has to be contiguous,
            so a slice of a fused QKV tensor will do.
        rotary_dim: Even, and at most ``D``. The later elements of each head are untouched.
        start_pos: The position of the first token.
        freq_base: Positive.
        interleaved: Pair ``i`` is elements ``(2i, 2i + 1)`` if true, else ``(i, i + rotary_dim / 2)``.
        positions: int32 or int64, ``[batch, length]``, on the device of ``x``. They take the place of ``l``.
        inv_freq: Floats, ``[rotary_dim / 2]``, on the device of ``x``. They take the place of the powers of
            ``freq_base``, as the frequencies of Llama 3 and of YaRN need.
    """
    _rope.detached(x, rotary_dim, start_pos, freq_base, interleaved, positions, inv_freq)
    return x
