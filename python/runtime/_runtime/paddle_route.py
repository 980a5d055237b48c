"""A call on Paddle tensors of which one wants a gradient. Importing this imports Paddle."""

from collections.abc import Callable, Sequence
from typing import Any

import paddle

from .frameworks import Tensor, needs_paddle_gradient
from .gradient import Gradient, Record, no_derivative
from .operator import Operator


class _Link(paddle.autograd.PyLayer):
    """Makes the results of ``forward()`` depend on ``inputs``."""

    @staticmethod
    def forward(ctx: Any, forward: Callable[[], Any], backward: Callable[..., Any], *inputs: Tensor) -> Any:
        results, saved = forward()
        ctx.compute_gradients = backward
        ctx.save_for_backward(*saved)
        return results

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> Any:
        return ctx.compute_gradients(ctx.saved_tensor(), upstream)


def _dead_end(name: str) -> Gradient:
    def backward(*_: Any) -> Any:
        raise RuntimeError(no_derivative(name))

    return Gradient(backward)


def _with_gaps(present: Sequence[Tensor], pattern: Sequence[bool]) -> list[Tensor | None]:
    """Paddle passes only tensors, so this puts None back where ``pattern`` is false."""
    remaining = iter(present)
    return [next(remaining) if exists else None for exists in pattern]


def call(operator: Operator, args: Sequence[Any], differentiate: bool) -> Any:
    """Run an operator, and record it for Paddle's autograd."""
    signature, tensors = operator.signature, operator.signature.tensors(args)
    wanted = [(parameter, tensor) for parameter, tensor in tensors if needs_paddle_gradient(tensor)]
    for parameter, tensor in wanted:
        # Paddle cannot replace a tensor's history, so only a leaf, which has none, may be overwritten.
        if parameter.written:
            operator.check_writable(parameter.name, can_replace_history=tensor.is_leaf)
    sources = [(parameter.name, tensor) for parameter, tensor in wanted if not parameter.written]
    if not (differentiate and sources and signature.results):
        return operator.run(*args)

    # The call comes first, so that it checks the arguments before anything else looks at them.
    results = signature.unpack(operator.run(*args))
    names, gradient = [name for name, _ in sources], operator.gradient or _dead_end(operator.name)
    record = Record(signature, gradient, args, names)
    named = {parameter.name: tensor for parameter, tensor in tensors} | dict(
        zip(signature.results, results, strict=True)
    )
    saved = [named.get(name) for name in record.saved_names]
    is_saved, is_result = [x is not None for x in saved], [x is not None for x in results]

    def backward(kept: Sequence[Tensor], upstream: Sequence[Tensor]) -> tuple[Tensor | None, ...]:
        gradients = record.backward(_with_gaps(kept, is_saved), _with_gaps(upstream, is_result))
        return tuple(gradients[name] for name in names)

    def forward() -> tuple[tuple[Tensor, ...], list[Tensor]]:
        return tuple(x for x in results if x is not None), [x for x in saved if x is not None]

    linked = _Link.apply(forward, backward, *(tensor for _, tensor in sources))
    linked = linked if isinstance(linked, (list, tuple)) else [linked]
    outputs = _with_gaps(linked, is_result)
    for tensor in outputs:
        if tensor is not None and not paddle.is_floating_point(tensor):
            tensor.stop_gradient = True
    return signature.pack(outputs)
