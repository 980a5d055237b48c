"""Each argument's meaning. The literal results here also keep the oracle honest."""

import inspect
import math

import pytest
import torch

import deep_select
from tests.python.deep_select.oracle import DTYPES, NAN_MARKER, check
from tests.support.gpu import on_both_devices
from tests.support.memory import Guarded, bits

INF, NAN, FILL = math.inf, math.nan, 2**31 - 1


def int32(values, device):
    return torch.tensor(values, dtype=torch.int32, device=device)


def select(rows, k, device, **options):
    input = torch.tensor(rows, dtype=torch.float32, device=device)
    check(input, k, **options)
    values, indices = deep_select.topk(input, k, **options)
    return values.tolist(), indices.tolist()


def test_signature_is_deepselects():
    parameters = inspect.signature(deep_select.topk).parameters.values()
    assert [(p.name, p.default) for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD] == [
        ("input", inspect.Parameter.empty),
        ("topk", inspect.Parameter.empty),
        ("sorted", False),
        ("begin", None),
        ("end", None),
        ("indices_type", None),
        ("sorted_index", False),
        ("hint", None),
        ("output_idx", None),
        ("output_idx_offset", None),
        ("idx_oob_fill_value", FILL),
        ("value_oob_fill_value", -INF),
        ("return_value", True),
        ("abort_when_nan_found", True),
        ("do_check_nan", True),
    ]


def test_stride_requirement():
    input_bytes, output_bytes = deep_select.get_stride_requirement()
    assert input_bytes > 0 and input_bytes % 16 == 0
    assert output_bytes > 0 and output_bytes % 16 == 0


@on_both_devices
def test_orders_and_ties(device):
    row = [[1, 3, 2, 3, 2, 2, 0]]
    assert select(row, 4, device, sorted=True, hint=object()) == ([[3, 3, 2, 2]], [[1, 3, 2, 4]])
    assert select(row, 4, device, sorted_index=True) == ([[3, 2, 3, 2]], [[1, 2, 3, 4]])
    assert select([[-1, -0.0, 0.0, -0.0]], 2, device, sorted=True)[1] == [[1, 2]]


@on_both_devices
def test_windows_are_clamped(device):
    begin = torch.tensor([1, -5, 3, 2**40, -(2**40)], device=device)
    end = torch.tensor([3, 2**32 + 1, 1, 4, -(2**32) + 2], device=device)
    values, indices = select([[9, 1, 2, 8]] * 5, 3, device, sorted=True, begin=begin, end=end)
    assert indices == [[2, 1, FILL], [0, 3, 2], [FILL] * 3, [FILL] * 3, [FILL] * 3]
    assert values[:3] == [[2, 1, -INF], [9, 8, 2], [-INF] * 3]
    assert select([[9, 1, 2, 8]], 2, device, sorted=True, begin=int32([1], device))[1] == [[3, 2]]


@on_both_devices
def test_pages_apply_after_ordering_and_before_the_offset(device):
    options = {
        "page_table": int32([[7, -2, 1]], device),
        "page_size": 2,
        "output_idx_offset": int32([100], device),
        "idx_oob_fill_value": -1,
    }
    assert select([[5, 1, 2, 4, 3]], 6, device, sorted_index=True, **options)[1] == [[114, 115, 96, 97, 102, -1]]
    assert select([[5, 1, 2, 4, 3]], 2, device, sorted=True, **options)[1] == [[114, 97]]


@on_both_devices
def test_indices_are_computed_in_64_bits(device):
    offset = {"output_idx_offset": int32([FILL], device)}
    assert select([[0, 1, 2]], 1, device, **offset)[1] == [[2**31 + 1]]
    assert select([[0, 1, 2]], 1, device, indices_type=torch.int32, **offset)[1] == [[-(2**31) + 1]]
    assert select([[0, 1, 2]], 1, device, page_table=int32([[FILL]], device), page_size=FILL)[1] == [[FILL**2 + 2]]
    assert select([[0]], 2, device, idx_oob_fill_value=-(2**63))[1] == [[0, -(2**63)]]


@on_both_devices
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("fill", [0.1, -0.0, 7, 65_519.0, 65_520.0, 1e-7, 1e300, 1 + 2**-11 + 2**-30])
def test_value_fill_is_cast_as_torch_casts(device, dtype, fill):
    values, _ = deep_select.topk(torch.ones(1, dtype=dtype, device=device), 2, value_oob_fill_value=fill)
    assert bits(values)[1].item() == bits(torch.tensor(fill, dtype=torch.float64).to(dtype)).item()


@on_both_devices
def test_nan_row_is_marked_and_others_are_not(device):
    options = {"sorted": True, "output_idx_offset": int32([10] * 3, device), "idx_oob_fill_value": -1}
    rows, end = [[1, NAN, 3, 2], [1, 2, 3, NAN], [1, NAN, 3, 2]], int32([4, 3, 2], device)
    values, indices = select(rows, 2, device, end=end, abort_when_nan_found=False, **options)
    assert indices == [[NAN_MARKER, -1], [12, 11], [11, 10]]
    assert values[:2] == [[-INF, -INF], [3, 2]]


@on_both_devices
def test_nan_that_is_not_checked_does_not_abort(device):
    assert select([[1, -NAN, INF, NAN]], 4, device, sorted=True)[1] == [[1, 3, 2, 0]]
    window = {"begin": int32([1], device), "end": int32([4], device)}
    assert select([[NAN, 1, 3, 2, NAN]], 1, device, **window)[1] == [[2]]


def test_nan_raises_on_the_cpu():
    input = torch.randn(600, 1000)
    input[599, 999] = NAN
    for threads in (3, 1):
        torch.set_num_threads(threads)
        with pytest.raises(RuntimeError, match=r"NaN in row 599.*abort_when_nan_found=False"):
            deep_select.topk(input, 5)


@on_both_devices
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64], ids=str)
@pytest.mark.parametrize(("padding", "offset"), [(0, 0), (3, 1), (64, 0)])
def test_output_idx_is_filled_and_returned(device, dtype, padding, offset):
    buffer = Guarded((5, 67), dtype, device, row_padding=padding, offset=offset)
    input, end = torch.randn(5, 3000, device=device), int32([3000, 0, 66, 68, 2999], device)
    check(input, 67, end=end, output_idx=buffer.tensor)
    buffer.check()
    values, indices = deep_select.topk(input, 67, output_idx=buffer.tensor, return_value=False)
    assert values is None
    assert indices is buffer.tensor
