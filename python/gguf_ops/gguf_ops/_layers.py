"""Normalization and position embedding, on the GPU."""

import torch

from . import _native, _torch_ops
from ._runtime.frameworks import needs_dispatcher


def rmsnorm(x: torch.Tensor, weight: torch.Tensor, eps: float) -> torch.Tensor:
    """Return ``x * weight / sqrt(mean(x ** 2) + eps)``, with the mean over the last dimension.

    It is computed in float32 and rounded once to the dtype of ``x``, and is differentiable in ``x`` and ``weight``.

    Args:
        x: float32, float16 or bfloat16, ``[..., width]``, on a GPU.
        weight: ``[width]``, in any of those dtypes; GGUF files hold it as float32.
        eps: Not negative.
    """
    if needs_dispatcher(x) or needs_dispatcher(weight):
        return _torch_ops.rmsnorm(x, weight, eps)
    return _native.rmsnorm(x, weight, eps)


def rope_(x: torch.Tensor, rotary_dim: int, start_pos: int, freq_base: float, *, interleaved: bool) -> torch.Tensor:
    """Apply rotary position embedding in place, and return ``x``. It has no gradient.

    For token ``l`` of a sequence, pair ``i`` turns by ``(start_pos + l) * freq_base ** (-2 * i / rotary_dim)``.

    Args:
        x: float32, float16 or bfloat16, ``[batch, length, heads, D]``, on a GPU. Only the last dimension has to be
            contiguous, so a slice of a fused QKV tensor will do.
        rotary_dim: Even, and at most ``D``. The later elements of each head are untouched.
        start_pos: The position of the first token.
        freq_base: Positive; 10000 in many models.
        interleaved: Pair ``i`` is elements ``(2i, 2i + 1)`` if true, else ``(i, i + rotary_dim / 2)``.
    """
    _torch_ops.check_writable(x, "x")
    rotate = _torch_ops.rope_ if needs_dispatcher(x, differentiable=False) else _native.rope_
    rotate(x, rotary_dim, start_pos, freq_base, interleaved)
    return x
