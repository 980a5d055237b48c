"""Catches outputs that are left unwritten, and writes beyond them."""

import math

import torch
from torch.overrides import TorchFunctionMode

# Repeated, this byte is NaN in every floating-point format. Integers get another, since -1 is often a right answer.
_FLOAT_POISON = 0xFF
_INTEGER_POISON = 0xA5
_GUARD_BYTES = 512


def _poison_byte(dtype):
    return _FLOAT_POISON if dtype.is_floating_point else _INTEGER_POISON


class Guarded:
    """A poisoned ``tensor`` between guard bytes, optionally misaligned and with guard elements after each row."""

    def __init__(self, shape, dtype, device, *, row_padding=0, offset=0):
        padded = (*shape[:-1], shape[-1] + row_padding) if row_padding else tuple(shape)
        start = _GUARD_BYTES + offset * dtype.itemsize
        stop = start + math.prod(padded) * dtype.itemsize
        self._poison = _poison_byte(dtype)
        memory = torch.full((stop + _GUARD_BYTES,), self._poison, dtype=torch.uint8, device=device)
        self._guards = [memory[:start], memory[stop:]]
        rows = memory[start:stop].view(dtype).view(padded)
        if row_padding:
            self._guards.append(rows[..., shape[-1] :])
            rows = rows[..., : shape[-1]]
        # Detached, so that autograd does not treat it as a view.
        self.tensor = rows.detach()

    def overwritten(self):
        """The number of guard bytes that have changed, as a tensor, so that the host does not wait."""
        guards = torch.cat([guard.flatten().contiguous().view(torch.uint8) for guard in self._guards if guard.numel()])
        return (guards != self._poison).sum()

    def check(self):
        changed = int(self.overwritten())
        assert changed == 0, f"{changed} bytes written outside a {self.tensor.dtype} {list(self.tensor.shape)}"


class guarded_allocations(TorchFunctionMode):
    """Inside this context, outputs and workspaces from ``Tensor.new_empty`` are Guarded. They are checked on exit.

    Under a mode, the bindings allocate that way. Calls that go through ``torch.ops`` are not seen.
    """

    def __init__(self, check=True):
        """With ``check`` false, the caller checks ``allocations``."""
        super().__init__()
        self._check = check
        self.allocations = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is not torch.Tensor.new_empty:
            return function(*args, **(kwargs or {}))
        like, *size = args
        shape = size if isinstance(size[0], int) else size[0]
        self.allocations.append(Guarded(shape, (kwargs or {}).get("dtype", like.dtype), like.device))
        return self.allocations[-1].tensor

    def __exit__(self, kind, error, traceback):
        super().__exit__(kind, error, traceback)
        if error is None and self._check:
            for allocation in self.allocations:
                allocation.check()


def bits(tensor):
    """The same memory as integers, for comparisons that tell -0 from +0 and one NaN from another."""
    return tensor.view({1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[tensor.element_size()])
