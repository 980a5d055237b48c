"""A few launches of every variant, for compute-sanitizer. CONTRIBUTING.md has the command.

Inputs and expected results are made on the CPU, so the sanitizer sees hardly any kernel but ours.
"""

import functools

import pytest
import torch

import deep_select
from deep_select import _variants
from tests.python.deep_select.distributions import draw, windowed_rows
from tests.python.deep_select.oracle import DTYPES, ORDERS, Call, Rows
from tests.support.gpu import HAS_GPU, requires_gpu

INDICES_ONLY = {"indices_type": torch.int32, "return_value": False}
SHORT = ("normal", "constant", "few values", "mostly NaN")
LONG = ("normal", "constant", "sample too low", *(f"sample of {size} too high" for size in (512, 1024)))


@functools.cache
def calls(dtype):
    torch.manual_seed(0)
    short = windowed_rows(1001, dtype, "cpu", SHORT)
    calls = [Call(short, 100, abort_when_nan_found=False, **ORDERS[order]) for order in ("index", "value")]
    table = torch.randperm(100, dtype=torch.int32).view(2, 50)
    paged = {"page_table": table, "page_size": 16, "page_table_rows": torch.arange(short.count, dtype=torch.int32)}
    indexer = {**INDICES_ONLY, "relative": True, "do_check_nan": False}
    calls.append(Call(short, 100, **paged, **indexer))
    calls.append(Call(Rows(draw(SHORT, 50, dtype, "cpu")), 60, **INDICES_ONLY))
    # In an unsorted call, a shortlist parts the elements in the last bin.
    calls.append(Call(Rows(draw(["normal", "crowded bin"], 3001, dtype, "cpu")), 60, **INDICES_ONLY))
    if dtype is not torch.float16:
        # Too long for the shared memory of one block or two.
        long = Rows(draw(LONG, 300_000 // dtype.itemsize, dtype, "cpu"), labels=LONG)
        calls.append(Call(long, 512, sorted=dtype is torch.float32))
    return calls


@functools.cache
def calls_for_large_clusters(dtype):
    """One row that reaches 16 blocks, and one that leaves some idle. racecheck takes long over each such cluster."""
    torch.manual_seed(0)
    rows = [Rows(draw(["normal"], size // dtype.itemsize, dtype, "cpu")) for size in (70_001, 20_001)]
    return [Call(each, 100, sorted=dtype is torch.float32 and each is rows[1]) for each in rows]


def run_on_gpu(call, variant):
    """Check the call, unless the variant cannot serve it. Return whether it ran."""
    rows = call.rows
    input, begin, end = (x if x is None else x.contiguous().cuda() for x in (rows.input, rows.begin, rows.end))
    options = {name: x.cuda() if torch.is_tensor(x) else x for name, x in call.options.items()}
    try:
        with _variants.forced(variant):
            values, indices = deep_select.topk(input, call.k, begin=begin, end=end, **options)
    except _variants.UnservedError:
        return False
    call.verify(None if values is None else values.cpu(), indices.cpu())
    return True


@requires_gpu
@pytest.mark.parametrize("variant", _variants.names(_variants.gpu()) if HAS_GPU else ["none"])
def test_variant(variant):
    calls_for = calls if int(variant.partition("/")[2] or 1) <= 2 else calls_for_large_clusters
    assert sum(run_on_gpu(call, variant) for dtype in DTYPES for call in calls_for(dtype)) > 0


@requires_gpu
def test_scheduled_rows():
    """Teams of four and of two blocks, blocks that work alone, and blocks with nothing to do."""
    torch.manual_seed(0)
    end = torch.tensor([50, 3000, 9000, 40_000, 12_000, 20_000, 9001] + [0] * 63)
    assert run_on_gpu(Call(Rows(torch.randn(len(end), 40_000), end=end), 100, **INDICES_ONLY), None)
