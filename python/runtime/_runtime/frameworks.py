"""Questions about a tensor's framework, answered without importing one.

All of them can be traced by ``torch.compile``.
"""

import sys
from types import ModuleType
from typing import Any

Tensor = Any
"""A ``torch.Tensor`` or a ``paddle.Tensor``. Neither framework has to be installed, so neither is named."""


def framework_of(tensor: Tensor, name: str) -> ModuleType:
    """Return the ``torch`` or ``paddle`` module; ``name`` is the argument's, for the error."""
    for framework in ("torch", "paddle"):
        module = sys.modules.get(framework)
        if module is not None and isinstance(tensor, module.Tensor):
            return module
    raise TypeError(f"{name} must be a torch or Paddle tensor, got {type(tensor).__name__}")


def torch_is_intercepting(torch: Any) -> bool:
    """Whether a tracer, a dispatch mode, a functorch transform or forward-mode autograd wants to see every call."""
    return bool(
        torch.compiler.is_dynamo_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
    )


def needs_dispatcher(tensor: Tensor, differentiable: bool = True) -> bool:
    """Whether a call on ``tensor`` must go through ``torch.ops`` instead of straight to the binding.

    That is so when torch is tracing, when a subclass or a mode wants to see the call, and when the operator is
    ``differentiable`` in ``tensor`` and autograd is recording. The dispatcher costs more than a kernel launch.
    """
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    if type(tensor) is not torch.Tensor and type(tensor) is not torch.nn.Parameter:
        return isinstance(tensor, torch.Tensor)
    if (
        torch.compiler.is_dynamo_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
        or tensor.is_meta
    ):
        return True
    return differentiable and tensor.requires_grad and torch.is_grad_enabled()


def needs_paddle_gradient(tensor: Tensor) -> bool:
    """Whether ``tensor`` is a Paddle tensor for which autograd is recording."""
    paddle = sys.modules.get("paddle")
    if paddle is None or not isinstance(tensor, paddle.Tensor):
        return False
    return not tensor.stop_gradient and paddle.is_grad_enabled()
