"""A whole layer of experts as one operator, with its gradient."""

import torch
from torch import Tensor

from ._arguments import check_tensors
from ._library import library
from ._runtime import Gradient, Operator, SavedCall
from ._runtime.torch_route import autocast

# Every operator of the layer starts with these.
_ARGUMENTS = ("x", "ids", "probs", "w_up", "w_down", "up_scales", "down_scales")


def _arguments(call: SavedCall) -> list[Tensor | None]:
    return [getattr(call, name) for name in _ARGUMENTS]


def _up_backward(call: SavedCall, gradient: Tensor) -> dict[str, Tensor]:
    d_x, d_up = _up_gradients(*_arguments(call), gradient, call.needs("x"), call.needs("w_up"))
    return {"x": d_x, "w_up": d_up}


def _down_backward(call: SavedCall, gradient: Tensor) -> dict[str, Tensor]:
    d_hidden, d_probs, d_down = _down_gradients(*_arguments(call), call.hidden, gradient, call.needs("w_down"))
    return {"hidden": d_hidden, "probs": d_probs, "w_down": d_down}


def _layer_backward(call: SavedCall, gradient: Tensor) -> dict[str, Tensor]:
    """The whole layer keeps only its arguments, so the gates and values are made again."""
    arguments = _arguments(call)
    d_hidden, d_probs, d_down = _down_gradients(*arguments, _up(*arguments), gradient, call.needs("w_down"))
    gradients = {"probs": d_probs, "w_down": d_down}
    return gradients | _up_backward(call, d_hidden) if call.needs("x") or call.needs("w_up") else gradients


_layer = library.operator("moe", Gradient(_layer_backward, saved=_ARGUMENTS), autocast=["x", "w_up", "w_down"])
_up: Operator = library.operator("moe_up", Gradient(_up_backward, saved=_ARGUMENTS))
_down = library.operator("moe_down", Gradient(_down_backward, saved=[*_ARGUMENTS, "hidden"]))
_up_gradients: Operator = library.operator("moe_up_backward")
_down_gradients: Operator = library.operator("moe_down_backward")


def _layer_in_halves(x: Tensor, ids: Tensor, probs: Tensor, w_up: Tensor, w_down: Tensor) -> Tensor:
    """Keep the gates and values between two steps of autograd, which frees them before it makes w_up's gradient."""
    x, w_up, w_down = autocast(x), autocast(w_up), autocast(w_down)
    # Each half is differentiated only in what it computes with.
    hidden = _up(x, ids, probs.detach(), w_up, w_down.detach(), None, None)
    y: Tensor = _down(x.detach(), ids, probs, w_up.detach(), w_down, None, None, hidden)
    return y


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
        up_scales: For FP8 weights, float32 [E, 2F / 128, H / 128]. ``x`` stays in 16 bits.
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
    if recording and not is_fp8 and any(tensor.requires_grad for tensor in (x, probs, w_up, w_down)):
        return _layer_in_halves(x, ids, probs, w_up, w_down)
    y: Tensor = _layer(x, ids, probs, w_up, w_down, up_scales, down_scales)
    return y
