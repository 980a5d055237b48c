"""Registration of operators with ``torch.library``. Importing this imports torch.

A package keeps its ``define`` calls in a module of their own, and imports that module inside the function that needs
it, behind ``needs_dispatcher``. ``torch.compile`` executes such an import while it traces, with no graph break, so it
does not matter whether torch or the package was imported first.
"""

from collections.abc import Callable
from typing import Any

import torch


def define(
    name: str,
    schema: str,
    implementation: Callable[..., Any],
    fake: Callable[..., Any],
    *,
    backward: Callable[..., Any] | None = None,
    setup_context: Callable[..., None] | None = None,
) -> Any:
    """Define the operator ``namespace::name`` for all devices, and return its overload.

    The namespace is opened as a fragment, so another library may own it. An operator that writes to an argument marks
    it ``Tensor(a!)`` in ``schema``, does not return it, and has no ``backward``.
    """
    torch.library.define(name, schema, tags=(torch.Tag.pt2_compliant_tag,))
    torch.library.impl(name, "default", implementation)
    torch.library.register_fake(name, fake)
    if backward is not None:
        torch.library.register_autograd(name, backward, setup_context=setup_context)
    namespace, operator = name.split("::")
    return getattr(getattr(torch.ops, namespace), operator).default
