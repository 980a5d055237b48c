"""Private: looks at the planner and overrides it, for tests and for tuning."""

import contextlib
import functools
from collections.abc import Iterator
from typing import NamedTuple

from . import _native

# In the order of the enums in kernels/topk/select/problem.h.
DTYPES = ("bfloat16", "float16", "float32")
ORDERS = ("any", "value", "index")


class Device(NamedTuple):
    """Describes any GPU, as the C++ struct of this name does."""

    compute_capability: int
    sm_count: int
    shared_memory_per_block: int
    shared_memory_per_sm: int
    name: str = ""
    driver_version: int = 13000
    max_cluster_size: int = 16


class UnservedError(ValueError):
    """Raised in place of a call that the forced variant cannot serve."""


class Plan(NamedTuple):
    variant: str
    workspace_bytes: int


def gpu(ordinal: int = 0) -> Device:
    """Describe a GPU of this machine."""
    return Device(*_native.gpus()[ordinal][0])


def names(device: Device) -> list[str]:
    """Every variant that can be forced on ``device``."""
    return _native.variants(device)


@functools.cache
def serves(ordinal: int) -> bool:
    """Whether the wheel has kernels for a GPU of this machine."""
    return ordinal < len(_native.gpus()) and bool(names(gpu(ordinal)))


@contextlib.contextmanager
def forced(variant: str | None) -> Iterator[None]:
    """Make this thread's GPU calls use ``variant``, or the planner's choice if that is None."""
    previous = _native.force_variant(variant or "")
    try:
        yield
    except ValueError as error:
        if str(error).startswith("the forced variant cannot serve"):
            raise UnservedError(str(error)) from None
        raise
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
