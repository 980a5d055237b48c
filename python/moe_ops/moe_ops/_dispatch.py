"""Takes a call to the binding: directly, through ``torch.ops``, or through Paddle's autograd."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import _native
from ._runtime.frameworks import Tensor, framework_of, needs_dispatcher, needs_paddle_gradient


def call(name: str, *args: Any) -> Any:
    """Run an operator without recording a gradient. Its first argument is a tensor or a list of them."""
    first = args[0][0] if isinstance(args[0], (list, tuple)) and args[0] else args[0]
    if not needs_dispatcher(first, differentiable=False):
        return getattr(_native, name)(*args)
    from . import _torch_ops

    with sys.modules["torch"].no_grad():
        return getattr(_torch_ops, name)(*args)


class Gradient(NamedTuple):
    """How to differentiate an operator that takes two tensors and then some options."""

    saved: slice  # of the two tensors
    backward: Callable[..., tuple[Tensor, Tensor | None]]  # (upstream, *saved, *options) -> the tensors' gradients


GRADIENTS = {
    "swiglu_scale": Gradient(slice(0, 2), lambda g, x, scale: call("swiglu_scale_backward", x, scale, g)),
    "filter_scores": Gradient(slice(1, 2), lambda g, ids: (call("filter_scores_backward", ids, g), None)),
    "rotary": Gradient(slice(1, 2), lambda g, freqs, inverse: (call("rotary", g, freqs, not inverse), None)),
}


def call_with_gradient(name: str, first: Tensor, second: Tensor, *options: Any) -> Tensor:
    """Run an operator of ``GRADIENTS``."""
    if needs_dispatcher(first) or needs_dispatcher(second):
        from . import _torch_ops

        # If one is no torch tensor, the binding has the better error message.
        if isinstance(first, _torch_ops.Tensor) and isinstance(second, _torch_ops.Tensor):
            return getattr(_torch_ops, name)(first, second, *options)
    elif needs_paddle_gradient(first) or needs_paddle_gradient(second):
        from ._runtime import paddle_autograd

        gradient = GRADIENTS[name]
        return paddle_autograd.apply(
            lambda *_: (getattr(_native, name)(first, second, *options), (first, second)[gradient.saved]),
            lambda saved, g: gradient.backward(g, *saved, *options),
            first,
            second,
        )
    return getattr(_native, name)(first, second, *options)


def check_writable(tensors: Sequence[Tensor], name: str) -> None:
    """Refuse a write that autograd would not know how to differentiate."""
    if not isinstance(tensors, (list, tuple)):
        raise TypeError(f"{name} must be a list or tuple, got {type(tensors).__name__}")
    for tensor in tensors:
        if framework_of(tensor, name).is_grad_enabled() and tensor.requires_grad:
            raise ValueError(
                f"{name} must not require grad, since it is written in place without a gradient, got a tensor that "
                "does; detach it or use no_grad()"
            )
