"""Private: looks at the planner and overrides it, for tests and for tuning."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from . import _native

Device = _native.Device
"""``Device(compute_capability, sm_count, shared_memory_per_block, shared_memory_per_sm)`` describes any GPU."""

UnservedError = _native.UnservedError
"""Raised by a call that the forced variant cannot serve."""

# In the order of the enums in kernels/topk/problem.h.
DTYPES = ("bfloat16", "float16", "float32")
ORDERS = ("any", "value", "index")


class Plan(NamedTuple):
    variant: str
    workspace_bytes: int


def gpu(ordinal: int = 0) -> Device:
    """Describe a GPU of this machine."""
    return _native.get_device(ordinal)


def names(device: Device) -> list[str]:
    """Every variant that can be forced on ``device``."""
    return list(_native.variants(device))


@contextlib.contextmanager
def forced(variant: str | None) -> Iterator[None]:
    """Make this thread's GPU calls use ``variant``, or the planner's choice if that is None."""
    previous = _native.force_variant(variant or "")
    try:
        yield
    finally:
        _native.force_variant(previous)


def plan(
    device: Device,
    dtype: object,
    rows: int,
    width: int,
    k: int,
    *,
    order: str = "any",
    ragged: bool = False,
    values: bool = False,
    variant: str | None = None,
) -> Plan | None:
    """Plan a call on packed rows, with no GPU needed. Return None if ``variant`` is given and cannot serve it.

    ``dtype`` is a framework's dtype or its name. ``values`` means values and int64 indices, else int32 indices alone.
    """
    value_type = DTYPES.index(str(dtype).rpartition(".")[2])
    try:
        with forced(variant):
            return Plan(*_native.plan(device, value_type, rows, width, k, ORDERS.index(order), ragged, values))
    except UnservedError:
        return None
