"""Takes a call to the binding: directly, through ``torch.ops``, or through Paddle's autograd."""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from .frameworks import needs_paddle_gradient
from .gradient import Gradient
from .signature import Signature

DECLARED: list["Operator"] = []

# By its name in torch.ops: the rest of the schema of an earlier release's operator, and the function that serves it.
RETIRED: dict[str, tuple[str, Callable[..., Any]]] = {}

_Native = Callable[..., Any]

# The options of the binding's PlainCallTest. The lowest bit says whether the call is differentiated.
_FOLLOWS_AUTOCAST = 2


def _is_recent(torch: Any) -> bool:
    """Whether this is a torch that the binding can read. It has a clear error for an older one."""
    return hasattr(getattr(torch, "Tensor", None), "__dlpack_c_exchange_api__")


class Detour(NamedTuple):
    """Another way to the same results, for calls that the framework's own operators serve better.

    It is taken inside the operator, so tracing, autocast and the gradient stay as they are, and a compiled program does
    not depend on the choice.

    Attributes:
        applies: Takes the arguments before they are checked, and must be false for a tensor subclass.
        run: Takes the arguments and returns the results. It must refuse what the binding does.
    """

    applies: Callable[..., bool]
    run: Callable[..., Any]


class Operator:
    """One operator of a native module. Call it with all its arguments, by position. ``Library.operator`` makes it."""

    def __init__(
        self,
        namespace: str,
        binding: tuple[str, Sequence[str], _Native, _Native, _Native],
        gradient: Gradient | None,
        autocast: Sequence[str],
        capturable: bool | Callable[..., bool],
        overwrites_history: bool,
        detour: Detour | None = None,
    ) -> None:
        text, kinds, self.run, self._run_if_plain, self.trace = binding
        self.signature = Signature(text, kinds)
        self.name = f"{namespace}::{self.signature.name}"
        self.gradient = gradient
        self.autocast = tuple(self.signature.names.index(name) for name in autocast)
        self.capturable = capturable
        self.overwrites_history = overwrites_history
        self._options = _FOLLOWS_AUTOCAST if autocast else 0
        if detour is not None:
            self._add_detour(detour)

    def _add_detour(self, detour: Detour) -> None:
        run, run_if_plain = self.run, self._run_if_plain
        self.run = lambda *args: (detour.run if detour.applies(*args) else run)(*args)
        # The direct route leads straight to the binding, so a call that takes the detour goes through the framework.
        self._run_if_plain = lambda args, options: (
            NotImplemented if detour.applies(*args) else run_if_plain(args, options)
        )

    def __call__(self, *args: Any) -> Any:
        """Run it under autograd. Without a ``Gradient``, a backward pass that reaches a result raises."""
        results = self.run_if_plain(args, True)
        return self._call_in_framework(args, True) if results is NotImplemented else results

    def detached(self, *args: Any) -> Any:
        """Run it as an operator whose documentation says that it has no gradient: its results are constants."""
        results = self.run_if_plain(args, False)
        return self._call_in_framework(args, False) if results is NotImplemented else results

    def run_if_plain(self, args: tuple[Any, ...], differentiate: bool) -> Any:
        """Run a call that no framework needs to see. For any other, return NotImplemented."""
        # The dispatcher costs more than a kernel launch, so a call that torch need not see goes around it.
        # Python cannot cache an attribute of torch itself, since that module has a __getattr__.
        compiler = sys.modules.get("torch.compiler")
        if compiler is None or compiler.is_dynamo_compiling():
            return NotImplemented
        return self._run_if_plain(args, self._options | differentiate)

    def _call_in_framework(self, args: tuple[Any, ...], differentiate: bool) -> Any:
        torch = sys.modules.get("torch")
        tensors = self.signature.tensors(args)
        if torch is not None and tensors and isinstance(tensors[0][1], torch.Tensor) and _is_recent(torch):
            # torch.compile executes this import while it traces, so it does not matter what was imported first.
            from . import torch_route

            return torch_route.call(self, args, differentiate)
        if any(needs_paddle_gradient(tensor) for _, tensor in tensors):
            from . import paddle_route

            return paddle_route.call(self, args, differentiate)
        return self.run(*args)

    def check_writable(self, name: str, can_replace_history: bool = True) -> None:
        """Call this for a written argument that requires a gradient."""
        if not (self.overwrites_history and can_replace_history):
            raise ValueError(
                f"{name} must not require grad, since it is written in place without a gradient, got a tensor that "
                "does; detach it or use no_grad()"
            )


class Library:
    """The operators of a native module.

    Args:
        namespace: Theirs in ``torch.ops``. Others may define more in it.
        native: The module.
        retired: Keeps the programs loading that ``torch.export`` saved with earlier releases. It maps each schema that
            has changed since to a function of today's operators, as attributes, and of the old arguments.
    """

    def __init__(self, namespace: str, native: ModuleType, retired: Mapping[str, _Native] | None = None) -> None:
        self._namespace = namespace
        self._native = native
        self._operators = SimpleNamespace()
        for schema, run in (retired or {}).items():
            name = schema.partition("(")[0]
            RETIRED[f"{namespace}::{name}"] = schema.removeprefix(name), functools.partial(run, self._operators)

    def operator(
        self,
        name: str,
        gradient: Gradient | None = None,
        *,
        autocast: Sequence[str] = (),
        capturable: bool | Callable[..., bool] = True,
        overwrites_history: bool = False,
        detour: Detour | None = None,
    ) -> Operator:
        """Declare an operator of the binding. Do so once, when the package is imported.

        Args:
            name: As in the binding's signature.
            gradient: Its derivative, if it has one.
            autocast: The arguments that torch's autocast converts, as it does the operands of a matrix product.
            capturable: False if the operator waits for the GPU or reads a CPU tensor at launch, which keeps it out of
                the CUDA graphs of ``torch.compile``. It may be a function of the arguments.
            overwrites_history: Accept a written tensor that requires a gradient, and raise only if a backward pass
                reaches the write. By default such a call is refused.
            detour: A Python function that takes the place of the binding for some calls.
        """
        operator = Operator(
            self._namespace, self._native.operators[name], gradient, autocast, capturable, overwrites_history, detour
        )
        return self._declare(operator)

    def python_operator(
        self,
        signature: str,
        kinds: Sequence[str],
        run: Callable[..., Any],
        layouts: Callable[..., Sequence[tuple[Sequence[Any], Any]]],
        gradient: Gradient | None = None,
        *,
        capturable: bool = True,
    ) -> Operator:
        """Declare an operator that is made of torch calls which cannot be traced, such as a step of a backward pass.

        Nothing checks its arguments, so it is no basis for a public function.

        Args:
            signature: As in a binding, such as ``"scale(x, factor) -> y"``.
            kinds: The type of each parameter, as torch's schemas spell it.
            run: Takes the arguments and returns the results.
            layouts: Takes the arguments, which may be fake tensors, and returns the shape and dtype of each result.
            gradient: As for ``operator``.
            capturable: As for ``operator``.
        """
        binding = (signature, kinds, run, lambda args, options: NotImplemented, lambda tracer, *args: layouts(*args))
        return self._declare(Operator(self._namespace, binding, gradient, (), capturable, overwrites_history=False))

    def _declare(self, operator: Operator) -> Operator:
        DECLARED.append(operator)
        setattr(self._operators, operator.signature.name, operator)
        # A call registers the operators when it needs them, but torch.export.load needs them before any call.
        if _is_recent(sys.modules.get("torch")):
            from . import torch_ops

            torch_ops.register_all()
        return operator
