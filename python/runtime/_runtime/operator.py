"""Takes a call to the binding: directly, through ``torch.ops``, or through Paddle's autograd."""

import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from .frameworks import needs_paddle_gradient, torch_is_intercepting
from .gradient import Gradient
from .signature import Signature

DECLARED: list["Operator"] = []


class Operator:
    """One operator of a native module. Call it with all its arguments, by position. ``Library.operator`` makes it."""

    def __init__(
        self,
        namespace: str,
        binding: tuple[str, Sequence[str], Callable[..., Any], Callable[..., Any]],
        gradient: Gradient | None,
        autocast: Sequence[str],
        capturable: bool | Callable[..., bool],
        overwrites_history: bool,
    ) -> None:
        text, kinds, self.run, self.trace = binding
        self.signature = Signature(text, kinds)
        self.name = f"{namespace}::{self.signature.name}"
        self.gradient = gradient
        self.autocast = tuple(self.signature.names.index(name) for name in autocast)
        self.capturable = capturable
        self.overwrites_history = overwrites_history
        self._tensors = tuple(
            (position, self.signature.parameters[position].is_list, self.signature.parameters[position].written)
            for position in self.signature.tensor_positions
        )

    def __call__(self, *args: Any) -> Any:
        """Run it under autograd. Without a ``Gradient``, a backward pass that reaches a result raises."""
        return self.run(*args) if self._is_plain(args, True) else self._route(args, True)

    def detached(self, *args: Any) -> Any:
        """Run it as an operator whose documentation says that it has no gradient: its results are constants."""
        return self.run(*args) if self._is_plain(args, False) else self._route(args, False)

    def _is_plain(self, args: Sequence[Any], differentiate: bool) -> bool:
        """Whether no framework needs to see this call. The dispatcher costs more than a kernel launch."""
        torch = sys.modules.get("torch")
        if torch is None or torch_is_intercepting(torch) or (self.autocast and torch._C._is_any_autocast_enabled()):
            return False
        plain, parameter, recording = torch.Tensor, torch.nn.Parameter, torch.is_grad_enabled()
        for position, is_list, written in self._tensors:
            given = args[position]
            if given is None:
                continue
            for tensor in given if is_list and isinstance(given, (list, tuple)) else (given,):
                if (type(tensor) is not plain and type(tensor) is not parameter) or tensor.is_meta:
                    return False
                if recording and (differentiate or written) and tensor.requires_grad:
                    return False
        return True

    def _route(self, args: Sequence[Any], differentiate: bool) -> Any:
        tensors = self.signature.tensors(args)
        torch = sys.modules.get("torch")
        if torch is not None and tensors and isinstance(tensors[0][1], torch.Tensor):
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
    """The operators of a native module. ``namespace`` is theirs in ``torch.ops``; others may define more in it."""

    def __init__(self, namespace: str, native: ModuleType) -> None:
        self._namespace = namespace
        self._native = native

    def operator(
        self,
        name: str,
        gradient: Gradient | None = None,
        *,
        autocast: Sequence[str] = (),
        capturable: bool | Callable[..., bool] = True,
        overwrites_history: bool = False,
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
        """
        operator = Operator(
            self._namespace, self._native.operators[name], gradient, autocast, capturable, overwrites_history
        )
        DECLARED.append(operator)
        # A call registers the operators when it needs them, but torch.export.load needs them before any call.
        if hasattr(getattr(sys.modules.get("torch"), "Tensor", None), "__dlpack_c_exchange_api__"):
            from . import torch_ops

            torch_ops.register(operator)
        return operator
