"""Checks and conversions that come before the binding's own."""

import warnings

import torch
from torch import Tensor


def check_tensors(**tensors: object) -> None:
    for name, tensor in tensors.items():
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name} must be a torch tensor, got {type(tensor).__name__}")


def contiguous(tensor: Tensor, name: str) -> Tensor:
    if not tensor.is_contiguous():
        _warn(f"{name} is not contiguous, so it is copied")
    return tensor.contiguous()


def int32(tensor: Tensor, name: str) -> Tensor:
    """Convert integers, saturating, so that a huge id still sorts last."""
    if tensor.dtype != torch.int32:
        if tensor.dtype not in (torch.uint8, torch.int8, torch.int16, torch.uint16, torch.uint32, torch.int64):
            raise TypeError(f"{name} must be int32, or integers that int64 can hold, got {tensor.dtype}")
        _warn(f"{name} is {tensor.dtype}, so it is converted to torch.int32")
        tensor = tensor.long().clamp(-(2**31), 2**31 - 1).int()
    return tensor


def _warn(message: str) -> None:
    # torch.compile cannot trace a warning.
    if not torch.compiler.is_compiling():
        warnings.warn(message, stacklevel=4)
