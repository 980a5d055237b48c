"""Hostile rows at every boundary: on the CPU, and on a GPU with every variant."""

import itertools

import pytest
import torch

from tests.python.deep_select.distributions import FINITE, draw, hostile_rows, windowed_rows
from tests.python.deep_select.oracle import DTYPES, ORDERS, Call, Rows, check_everywhere
from tests.python.deep_select.shapes import SHORT_WIDTHS, WIDTHS, ks_for
from tests.support.gpu import on_both_devices, requires_gpu

every_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)
every_width = pytest.mark.parametrize(
    ("device", "width"),
    [("cpu", width) for width in (*SHORT_WIDTHS, 16_385, 50_257)]
    + [pytest.param("cuda", width, marks=requires_gpu) for width in WIDTHS],
)

INDICES_ONLY = {"indices_type": torch.int32, "return_value": False}


def mixed_calls(rows, ks, outputs):
    """Every k with an unspecified order and with one of the others, and the kinds of output one after another."""
    orders = itertools.cycle(["value", "index", "value"])
    outputs = itertools.cycle(outputs)
    return [
        Call(rows, k, abort_when_nan_found=False, **ORDERS[order], **next(outputs))
        for k in ks
        for order in ("any", next(orders))
    ]


@every_dtype
@every_width
def test_aligned_rows(device, width, dtype):
    calls = mixed_calls(hostile_rows(width, dtype, device), ks_for(width), [INDICES_ONLY, {}, {}])
    check_everywhere(calls, repeat=True)


@every_dtype
@every_width
def test_unaligned_windows(device, width, dtype):
    torch.manual_seed(width)
    rows = windowed_rows(width, dtype, device)
    mapped = {
        "page_table": torch.randperm(rows.count * (width // 48 + 1), device=device).int().view(rows.count, -1),
        "page_size": 48,
        "output_idx_offset": torch.randint(-1000, 1000, (rows.count,), dtype=torch.int32, device=device),
        "idx_oob_fill_value": -1,
        "value_oob_fill_value": 0.25,
    }
    check_everywhere(mixed_calls(rows, ks_for(width)[::2], [mapped, INDICES_ONLY, mapped | INDICES_ONLY, {}, {}]))


@every_dtype
@pytest.mark.parametrize(
    ("device", "width"),
    [("cpu", 4097), *(pytest.param("cuda", width, marks=requires_gpu) for width in (33, 4097, 50_257, 400_000))],
)
def test_nan_as_the_largest_value(device, width, dtype):
    ks = [k for k in (1, 50, 512, 2048) if k < width]
    for rows in (hostile_rows(width, dtype, device), windowed_rows(width, dtype, device)):
        check_everywhere([Call(rows, k, do_check_nan=False, **ORDERS[order]) for k in ks for order in ("any", "value")])


@every_dtype
@on_both_devices
@pytest.mark.parametrize(("width", "k"), [(9000, 8999), (20_001, 16_385), (70_001, 66_000), (30_000, 40_000)])
def test_large_k(device, dtype, width, k):
    names = ("normal", "constant", "ascending", "few values", "random bits", "-NaN inside")
    for rows in (hostile_rows(width, dtype, device, names), windowed_rows(width, dtype, device, names)):
        check_everywhere([Call(rows, k, abort_when_nan_found=False, **order) for order in ORDERS.values()])


@every_dtype
@requires_gpu
@pytest.mark.parametrize(("count", "width"), [(131, 40_000), (133, 40_000), (700, 9000), (5000, 1000)])
def test_many_rows(dtype, count, width):
    names = tuple(FINITE)
    matrix = draw(names, width, dtype, "cuda").repeat(count // len(names) + 1, 1)[:count]
    end = (width ** torch.rand(count, device="cuda")).int()
    for rows in (Rows(matrix, labels=names), Rows(matrix, end=end, labels=names)):
        check_everywhere([Call(rows, 50, sorted=True), Call(rows, 512, **INDICES_ONLY)])


# Lengths as shares of the width, for each row's number. kernels/topk/gpu/schedule.cuh deals out blocks by them.
LENGTH_PATTERNS = {
    "all full": lambda row: torch.ones_like(row),
    "all empty": lambda row: torch.zeros_like(row),
    "spread": lambda row: 0.5 ** (row * 0.37 % 9),
    "one long": lambda row: torch.where(row == row[-1], 1.0, 0.01),
    # As many rows are split as can be, and every other row needs a block too.
    **{f"{count} long": lambda row, n=count: torch.where(row < n, 1.0, 0.001) for count in (16, 33, 66, 132)},
}


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
@requires_gpu
@pytest.mark.parametrize("count", [17, 150, 512, 513])
def test_rows_of_unequal_length(dtype, count):
    width = 600_000 // dtype.itemsize
    matrix = torch.randn(width + count, dtype=dtype, device="cuda").unfold(0, width, 1)[:count]
    for pattern in LENGTH_PATTERNS.values():
        end = (pattern(torch.arange(count, device="cuda").float()) * width).int()
        check_everywhere([Call(Rows(matrix, end=end), 512, **INDICES_ONLY)])


@every_dtype
@on_both_devices
@pytest.mark.parametrize(("count", "width", "k"), [(1, 0, 4), (700, 3, 4), (37, 1000, 1000), (3, 5001, 6000)])
def test_rows_that_win_whole(device, dtype, count, width, k):
    rows = Rows(torch.randn(count, width, device=device).to(dtype))
    memory = torch.zeros(count, k + 8, dtype=torch.int32, device=device)
    for first in (4, 5):  # an aligned buffer, and one that is not
        memory.zero_()
        buffer = memory[:, first : first + k]
        check_everywhere([Call(rows, k, output_idx=buffer, return_value=False, idx_oob_fill_value=-1)])
        assert not memory[:, :first].any()
        assert not memory[:, first + k :].any()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
@on_both_devices
def test_every_16_bit_value_is_ordered(device, dtype):
    values = torch.arange(-(2**15), 2**15, device=device).to(torch.int16).view(dtype)
    values = values[~values.isnan()].float().sort().values.to(dtype)
    # Rows of neighbouring values, so that each value is at some time next to the k-th.
    rows = values.unfold(0, 64, 1)[:, torch.randperm(64, device=device)]
    check_everywhere([Call(Rows(rows), 32, sorted=True)])
