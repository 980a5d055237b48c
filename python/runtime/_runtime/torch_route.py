"""A call that torch must see: one that is traced, differentiated or autocast, or has a tensor subclass.

``torch.compile`` traces this module, so it keeps to plain Python.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .gradient import no_derivative
from .operator import Operator
from .torch_arguments import convert
from .torch_ops import ABSENT_SHAPE, VARIANTS, dead_end

_AUTOCAST_DTYPES = (torch.float32, torch.bfloat16, torch.float16)


def autocast(tensor: Tensor | None) -> Tensor | None:
    """Convert an operand of a matrix product as torch's autocast would, if that is on."""
    if tensor is None or tensor.dtype not in _AUTOCAST_DTYPES or tensor.device.type not in ("cpu", "cuda"):
        return tensor
    device = tensor.device.type
    return tensor.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else tensor


def _may_have_tangent(tensor: Tensor) -> bool:
    if not tensor.is_floating_point():
        return False
    # Under nested transforms, a wrapper hides the tangents of the outer levels.
    return torch._C._functorch.is_functorch_wrapped_tensor(tensor) or forward_ad.unpack_dual(tensor).tangent is not None


def _detach(given: Any) -> Any:
    if isinstance(given, list):
        return [_detach(item) for item in given]
    # Written tensors stay as they are wherever they can, so that their version counts the write.
    has_history = isinstance(given, Tensor) and (given.requires_grad or forward_ad._current_level >= 0)
    return given.detach() if has_history else given


def _is_absent(result: Any) -> bool:
    return result.dtype is torch.bool and result.ndim == len(ABSENT_SHAPE)


def _has_history(tensor: Tensor) -> bool:
    return not (tensor if tensor._base is None else tensor._base).is_leaf


def call(operator: Operator, given: Sequence[Any], differentiate: bool) -> Any:
    """Run an operator through the dispatcher."""
    signature = operator.signature
    args = [convert(parameter, value) for parameter, value in zip(signature.parameters, given, strict=True)]
    for position in operator.autocast:
        args[position] = autocast(args[position])

    writes = False
    sources: list[Tensor] = []
    overwritten: list[Tensor] = []
    for parameter, tensor in signature.tensors(args):
        writes = writes or parameter.written
        if not (differentiate or parameter.written):
            continue
        if forward_ad._current_level >= 0 and _may_have_tangent(tensor):
            raise NotImplementedError(
                f"{operator.name} has no forward-mode derivative, got a tangent for {parameter.name}"
            )
        if tensor.requires_grad and torch.is_grad_enabled():
            if parameter.written:
                operator.check_writable(parameter.name)
            (overwritten if parameter.written else sources).append(tensor)

    capturable = operator.capturable(*args) if callable(operator.capturable) else operator.capturable
    variant = VARIANTS[operator.name, writes, bool(capturable)]
    recorded = len(sources) > 0 and operator.gradient is not None and not writes
    returned = variant(*args) if recorded else variant(*_detach(args))
    results = [None if _is_absent(x) else x for x in signature.unpack(returned)]

    if sources and not recorded:
        message = no_derivative(operator.name)
        results = [dead_end(x, sources, message) if x is not None and x.is_floating_point() else x for x in results]
    for tensor in overwritten:
        if _has_history(tensor):
            tensor.copy_(dead_end(tensor.detach(), [tensor], no_derivative(operator.name)))
    return signature.pack(results)
