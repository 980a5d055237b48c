"""Gradients for Paddle tensors. Importing this imports Paddle, so import it behind ``needs_paddle_gradient``."""

from collections.abc import Callable, Sequence
from typing import Any

import paddle

from .frameworks import Tensor

Forward = Callable[..., tuple[Any, Sequence[Tensor]]]
Backward = Callable[..., Sequence[Tensor | None]]


class _Function(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx: Any, forward: Forward, backward: Backward, *inputs: Tensor) -> Any:
        outputs, saved = forward(*inputs)
        ctx.compute_gradients = backward
        ctx.wanted = [not tensor.stop_gradient for tensor in inputs]
        ctx.save_for_backward(*saved)
        return outputs

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> Any:
        gradients = ctx.compute_gradients(ctx.saved_tensor(), *output_gradients)
        # Paddle refuses a gradient for an input that wants none.
        return tuple(gradient if wanted else None for gradient, wanted in zip(gradients, ctx.wanted, strict=True))


def apply(forward: Forward, backward: Backward, *inputs: Tensor) -> Any:
    """Return the outputs of ``forward``, linked to the tensors ``inputs`` for autograd.

    ``forward(*inputs)`` returns ``(outputs, tensors to save)``, and ``backward(saved, *output_gradients)`` one gradient
    per input.
    """
    return _Function.apply(forward, backward, *inputs)
