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

SHORT = ("normal", "constant", "few values", "mostly NaN")
LONG = ("normal", "constant", "sample too low", *(f"sample of {count} too high" for count in (64, 128, 256)))


@functools.cache
def calls(dtype):
    torch.manual_seed(0)
    short = windowed_rows(1001, dtype, "cpu", SHORT)
    calls = [Call(short, 100, abort_when_nan_found=False, **ORDERS[order]) for order in ("index", "value")]
    table = torch.randperm(100, dtype=torch.int32).view(2, 50)
    paged = {"page_table": table, "page_size": 16, "page_table_rows": torch.arange(short.count, dtype=torch.int32)}
    indexer = {"indices_type": torch.int32, "return_value": False, "relative": True, "do_check_nan": False}
    calls.append(Call(short, 100, **paged, **indexer))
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
    return [Call(each, 100, sorted=dtype is torch.float32) for each in rows]


@requires_gpu
@pytest.mark.parametrize("variant", _variants.names(_variants.gpu()) if HAS_GPU else ["none"])
def test_variant(variant):
    launches, cluster_size = 0, int(variant.partition("/")[2] or 1)
    for dtype in DTYPES:
        for call in calls(dtype) if cluster_size <= 2 else calls_for_large_clusters(dtype):
            rows = call.rows
            input, begin, end = (x if x is None else x.contiguous().cuda() for x in (rows.input, rows.begin, rows.end))
            options = {name: x.cuda() if torch.is_tensor(x) else x for name, x in call.options.items()}
            try:
                with _variants.forced(variant):
                    values, indices = deep_select.topk(input, call.k, begin=begin, end=end, **options)
            except _variants.UnservedError:
                continue
            call.verify(None if values is None else values.cpu(), indices.cpu())
            launches += 1
    assert launches > 0
