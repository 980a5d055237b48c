"""The built variants against the planner and the suite, for GPUs that need not be here."""

import itertools

import pytest

from deep_select import _variants
from tests.python.deep_select.shapes import GPUS, WIDTHS, ks_for
from tests.support.gpu import requires_gpu

SERVED = [gpu for gpu in GPUS if _variants.names(gpu)]
every_served_gpu = pytest.mark.parametrize("gpu", SERVED, ids=lambda gpu: gpu.name)


def compiled(variant):
    return variant.partition("/")[0]


def plans(gpu):
    counts = [1, 6, 16, 32, 64, 128, 256, 768, 4096, 100_000]
    ks = [1, 50, 512, 2048, 4096, 8192, 100_000]
    for dtype, count, width, k, order, ragged in itertools.product(
        _variants.DTYPES, counts, [0, *WIDTHS[::2], 2**31 - 1], ks, ["any", "value"], [False, True]
    ):
        yield _variants.plan(gpu, dtype, count, width, k, order=order, ragged=ragged)


def untested(gpu):
    """The variants that serve fewer than ten of the calls in test_selection.py."""

    def calls_served(name):
        cases = ((dtype, width, k) for dtype in _variants.DTYPES for width in WIDTHS for k in ks_for(width))
        return sum(bool(_variants.plan(gpu, dtype, 32, width, k, variant=name)) for dtype, width, k in cases)

    return [name for name in _variants.names(gpu) if calls_served(name) < 10]


@pytest.mark.skipif(not SERVED, reason="the wheel was built without CUDA")
def test_the_planner_reaches_every_built_variant():
    built, reached = set(), set()
    for gpu in SERVED:
        names, chosen = set(_variants.names(gpu)), {plan.variant for plan in plans(gpu)}
        assert chosen <= names
        reached |= set(map(compiled, chosen))
        # A GPU can also run portable code, which is built for other GPUs' sake.
        built |= set(map(compiled, names))
    assert not built - reached, f"built, but never chosen: {sorted(built - reached)}"


@every_served_gpu
def test_the_suite_reaches_every_variant(gpu):
    assert untested(gpu) == []


@requires_gpu
def test_the_suite_reaches_every_variant_of_this_gpu():
    assert _variants.names(_variants.gpu())
    assert untested(_variants.gpu()) == []


@every_served_gpu
@pytest.mark.parametrize("order", _variants.ORDERS)
@pytest.mark.parametrize("k", [50, 2048, 4096, 50_000])
def test_scratch_does_not_grow_with_the_width(gpu, order, k):
    for dtype, count in itertools.product(_variants.DTYPES, [1, 256]):
        sizes = [_variants.plan(gpu, dtype, count, 2**log, k, order=order).workspace_bytes for log in (20, 25, 30)]
        assert sizes[0] >= sizes[1] >= sizes[2]


def test_a_gpu_that_is_too_old_is_named_with_the_flag():
    with pytest.raises(RuntimeError, match=r"compute capability 7\.5.*built for.*--//:cuda_archs="):
        _variants.plan(_variants.Device(75, 40, 65_536, 65_536), "float32", 1, 1000, 10)


@every_served_gpu
def test_an_unknown_variant_is_refused(gpu):
    with pytest.raises(ValueError, match="no variant named unknown"):
        _variants.plan(gpu, "float32", 1, 1000, 10, variant="unknown")
