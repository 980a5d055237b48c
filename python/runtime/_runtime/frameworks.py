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


def needs_paddle_gradient(tensor: Tensor) -> bool:
    """Whether ``tensor`` is a Paddle tensor for which autograd is recording."""
    paddle = sys.modules.get("paddle")
    if paddle is None or not isinstance(tensor, paddle.Tensor):
        return False
    return not tensor.stop_gradient and paddle.is_grad_enabled()
