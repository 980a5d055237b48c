"""Registers the declared operators with ``torch.library``. Importing this imports torch.

An operator gets a variant for each way in which a call can differ in the dispatcher's eyes: whether it writes to an
argument, and whether it may be part of a CUDA graph.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .gradient import Gradient, Record
from .operator import DECLARED, RETIRED, Operator
from .signature import Signature
from .tracing import empty_results

# By (the operator's name, whether the call writes, whether it can be captured).
VARIANTS: dict[tuple[str, bool, bool], Any] = {}

# torch.compile needs a tensor for every result, so one of this shape stands for None.
ABSENT_SHAPE = (0,) * 7

_registered: set[Operator | str] = set()


def _define(name: str, schema: str, run: Callable[..., Any], fake: Callable[..., Any], *tags: torch.Tag) -> Any:
    torch.library.define(name, schema, tags=(torch.Tag.pt2_compliant_tag, *tags))
    torch.library.impl(name, "default", run)
    torch.library.register_fake(name, fake)
    namespace, own = name.split("::")
    return getattr(getattr(torch.ops, namespace), own).default


def _schema(signature: Signature, writes: bool) -> str:
    parameters = []
    for i, each in enumerate(signature.parameters):
        marks = f"(a{i}!)" * (each.written and writes) + "?" * each.optional + "[]" * each.is_list
        # Two parameters share a name where one argument may be a tensor or a number.
        name = each.name + str(i) * (each.name in signature.names[:i])
        parameters.append(f"{each.type}{marks} {name}")
    return f"({', '.join(parameters)}) -> ({', '.join(['Tensor'] * len(signature.results))})"


def _returned(signature: Signature, args: Sequence[Any], results: Sequence[Tensor | None]) -> Any:
    if len(results) != len(signature.results):
        raise RuntimeError(f"{signature.name} must ask for or skip {len(signature.results)} outputs before it plans")
    like = args[0] if isinstance(args[0], Tensor) else args[0][0]
    return signature.pack([like.new_empty(ABSENT_SHAPE, dtype=torch.bool) if x is None else x for x in results])


def _register_gradient(name: str, signature: Signature, gradient: Gradient) -> None:
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        wanted = [parameter.name for parameter, tensor in signature.tensors(inputs) if tensor.requires_grad]
        ctx.record = Record(signature, gradient, inputs, wanted)
        ctx.lists = [[None] * len(given) if isinstance(given, list) else None for given in inputs]
        tensors = {parameter.name: tensor for parameter, tensor in signature.tensors(inputs)}
        tensors |= dict(zip(signature.results, signature.unpack(output), strict=True))
        ctx.save_for_backward(*(tensors.get(name) for name in ctx.record.saved_names))

    def backward(ctx: Any, *upstream: Tensor | None) -> tuple[Any, ...]:
        gradients = ctx.record.backward(ctx.saved_tensors, upstream)
        return tuple(
            (nones if parameter.is_list else gradients.get(parameter.name)) if parameter.type == "Tensor" else None
            for parameter, nones in zip(signature.parameters, ctx.lists, strict=True)
        )

    torch.library.register_autograd(name, backward, setup_context=setup_context)


def _free_name(wanted: str) -> str:
    """A retired schema keeps its name, so its successor gets a number."""
    names = itertools.chain([wanted], (f"{wanted}_v{version}" for version in itertools.count(2)))
    return next(name for name in names if name not in RETIRED)


def _register(operator: Operator) -> None:
    signature = operator.signature

    def run(*args: Any) -> Any:
        return _returned(signature, args, signature.unpack(operator.run(*args)))

    def fake(*args: Any) -> Any:
        return _returned(signature, args, empty_results(operator.trace, args))

    written = [parameter for parameter in signature.parameters if parameter.written]
    ways_to_write = [False] * all(each.optional or each.is_list for each in written) + [True] * bool(written)
    for writes in ways_to_write:
        for capturable in [True, False] if callable(operator.capturable) else [operator.capturable]:
            name = _free_name(operator.name + "_into" * writes + "_uncaptured" * (not capturable))
            tags = () if capturable else (torch.Tag.cudagraph_unsafe,)
            VARIANTS[operator.name, writes, capturable] = _define(name, _schema(signature, writes), run, fake, *tags)
            if operator.gradient is not None and not writes:
                _register_gradient(name, signature, operator.gradient)


def register_all() -> None:
    """Define whatever has been declared and is not yet defined."""
    for operator in DECLARED:
        if operator not in _registered:
            _registered.add(operator)
            _register(operator)
    for name, (schema, run) in RETIRED.items():
        if name not in _registered:
            _registered.add(name)
            # torch looks through such an operator, so it is traced and differentiated as those that it calls are.
            torch.library.define(name, schema)
            torch.library.impl(name, "CompositeImplicitAutograd", run)


def _refuse(gradient: Tensor, like: Tensor, message: str) -> Tensor:
    raise RuntimeError(message)


def _save_sources(ctx: Any, inputs: tuple[Tensor, list[Tensor], str], output: Tensor) -> None:
    _, sources, ctx.message = inputs
    ctx.layouts = [(source.shape, source.dtype, source.device) for source in sources]


def _refuse_each(ctx: Any, gradient: Tensor) -> tuple[None, list[Tensor], None]:
    likes = [torch.empty((), dtype=dtype, device=device).expand(shape) for shape, dtype, device in ctx.layouts]
    return None, [_refuse_gradient(gradient, like, ctx.message) for like in likes], None


# dead_end(value, sources, message) is a copy of `value` that depends on `sources`, and whose backward pass raises.
# It raises in an operator of its own, because torch.compile traces every backward pass, wanted or not.
_NAMESPACE = __name__.removesuffix("._runtime.torch_ops").replace(".", "_")
_refuse_gradient = _define(
    f"{_NAMESPACE}::refuse_gradient",
    "(Tensor gradient, Tensor like, str message) -> Tensor",
    _refuse,
    lambda gradient, like, message: like.new_empty(like.shape),
)
dead_end = _define(
    f"{_NAMESPACE}::dead_end",
    "(Tensor value, Tensor[] sources, str message) -> Tensor",
    lambda value, sources, message: value.clone(),
    lambda value, sources, message: torch.empty_like(value),
)
torch.library.register_autograd(dead_end, _refuse_each, setup_context=_save_sources)

register_all()
