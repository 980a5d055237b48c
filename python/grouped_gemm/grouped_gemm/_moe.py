"""A whole layer of experts as one operator, with its gradient."""

import torch
from torch import Tensor

from ._arguments import check_tensors
from ._gmm import gpu_has_own_kernel
from ._library import library
from ._runtime import Gradient, SavedCall

_ARGUMENTS = ("x", "ids", "probs", "w_up", "w_down", "up_scales", "down_scales")


def _backward(call: SavedCall, gradient: Tensor, _: Tensor | None) -> dict[str, Tensor]:
    arguments = [getattr(call, name) for name in _ARGUMENTS]
    # Where the result was skipped, a placeholder was saved.
    hidden = call.hidden if call.keep_hidden else None
    gradients = _gradients(gradient, *arguments, hidden, call.needs("x"), call.needs("w_up"), call.needs("w_down"))
    return dict(zip(("x", "probs", "w_up", "w_down"), gradients, strict=True))


def _is_capturable(first: Tensor, *_: object) -> bool:
    """On a GPU that multiplies with cuBLAS, the host waits for the experts' counts."""
    return first.is_cuda and gpu_has_own_kernel(first.device.index)


_layer = library.operator(
    "moe",
    Gradient(_backward, saved=[*_ARGUMENTS, "hidden"], constants=["hidden"]),
    autocast=["x", "w_up", "w_down"],
    capturable=_is_capturable,
)
_gradients = library.operator("moe_backward", capturable=_is_capturable)


def moe(
    x: Tensor,
    ids: Tensor,
    probs: Tensor,
    w_up: Tensor,
    w_down: Tensor,
    *,
    up_scales: Tensor | None = None,
    down_scales: Tensor | None = None,
) -> Tensor:
    """Run each token through its experts, and add up their results with the router's weights.

    ``y[t]`` is the sum over ``k`` of ``probs[t, k] * (silu(g) * v) @ w_down[e].T``, where ``e = ids[t, k]``, and ``g``
    and ``v`` are the two halves of ``x[t] @ w_up[e].T``. The same call always gives the same bytes. It is
    differentiable once, in ``x``, ``probs`` and 16-bit weights.

    Args:
        x: [T, H], bfloat16 or float16.
        ids: [T, K], int32 or int64, with K at most 128. An id outside [0, E) adds nothing.
        probs: [T, K], float32, bfloat16 or float16.
        w_up: [E, 2F, H], gates first; contiguous, of the dtype of ``x`` or float8_e4m3fn. H and F are multiples of 8,
            and of 128 for FP8.
        w_down: [E, H, F]; contiguous, of the dtype of ``w_up``.
        up_scales: For FP8 weights, float32 [E, 2F / 128, H / 128]. The layer then quantizes its activations itself.
        down_scales: For FP8 weights, float32 [E, H / 128, F / 128].

    Returns:
        [T, H], in the dtype of ``x``.
    """
    check_tensors(x=x, ids=ids, probs=probs, w_up=w_up, w_down=w_down)
    is_fp8, recording = up_scales is not None or down_scales is not None, torch.is_grad_enabled()
    if is_fp8 and recording:
        for name, fixed in ("w_up", w_up), ("w_down", w_down), ("up_scales", up_scales), ("down_scales", down_scales):
            if isinstance(fixed, Tensor) and fixed.requires_grad:
                raise ValueError(
                    f"{name} must not require grad, since FP8 weights and their scales have no gradient, got a tensor "
                    "that does; detach it or use no_grad()"
                )
    keep_hidden = recording and not is_fp8 and any(tensor.requires_grad for tensor in (x, probs, w_up, w_down))
    y: Tensor = _layer(x, ids, probs, w_up, w_down, up_scales, down_scales, keep_hidden)[0]
    return y
