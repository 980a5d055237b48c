"""The options that serving engines need. The literal results here also keep the oracle honest."""

import math

import pytest
import torch

import deep_select
from tests.python.deep_select.distributions import windowed_rows
from tests.python.deep_select.oracle import DTYPES, NAN_MARKER, ORDERS, Call, check, check_everywhere
from tests.support.gpu import on_both_devices

pytestmark = on_both_devices

INF, NAN = math.inf, math.nan


@pytest.fixture
def select(device):
    """Takes lists for tensors, checks the call against the oracle, and returns its indices as lists."""

    def run(rows, k, **given):
        options = {"sorted": True, "idx_oob_fill_value": -1}
        for name, value in given.items():
            options[name] = torch.tensor(value, dtype=torch.int32, device=device) if isinstance(value, list) else value
        input = torch.tensor(rows, dtype=torch.float32, device=device)
        check(input, k, **options)
        return deep_select.topk(input, k, **options).indices.tolist()

    return run


def test_relative_comes_before_the_page_table_and_the_offset(select):
    paged = {"begin": [2], "page_table": [[10, 20]], "page_size": 2}
    assert select([[0, 0, 9, 1]], 1, **paged) == [[40]]
    assert select([[0, 0, 9, 1]], 1, relative=True, **paged) == [[20]]
    assert select([[0, 0, 9, 1]], 3, relative=True, output_idx_offset=[100], **paged) == [[120, 121, -1]]


def test_relative_counts_from_the_clamped_begin(select):
    assert select([[1, 2, 3]] * 3, 1, begin=[-5, 1, 7], relative=True) == [[2], [1], [-1]]
    assert select([[1, 2, 3]], 1, relative=True) == [[2]]


def test_rows_share_tables_by_clamped_numbers(select):
    paged = {"page_table": [[1, 2], [3, 4], [5, 6]], "page_size": 2}
    assert select([[0, 0, 0, 1]] * 5, 1, page_table_rows=[1, 1, 0, -4, 9], **paged) == [[9], [9], [5], [5], [13]]
    assert select([[[0, 1]] * 2] * 2, 1, page_table_rows=[[2], [1]], **paged) == [[[11], [11]], [[7], [7]]]


def test_the_window_ends_where_the_table_does(select):
    row, paged = [[1, 2, 3, 4, 5, NAN]], {"page_table": [[7]], "page_size": 3}
    assert select(row, 2, **paged) == [[23, 22]]
    assert select(row, 2, begin=[2], **paged) == [[23, -1]]
    assert select(row, 2, begin=[4], **paged) == [[-1, -1]]
    assert select(row, 2, begin=[2], relative=True, **paged) == [[23, 22]]
    assert select(row, 2, begin=[2], end=[4], relative=True, **paged) == [[22, 21]]
    for relative in (False, True):
        assert select(row, 2, begin=[1], relative=relative, page_table=[[]], page_size=3) == [[-1, -1]]


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64], ids=str)
@pytest.mark.parametrize("step", [1, 2])
def test_raw_indices_come_before_the_page_table_and_the_offset(select, device, dtype, step):
    raw = torch.zeros(3, 2 * step, dtype=dtype, device=device)[:, ::step]
    rows, window = [[9, 1, 3, 2], [9, 1, 3, 2], [0, NAN, 1, 2]], {"begin": [1], "end": [4, 2, 4], "relative": True}
    mapped = {"page_table": [[5, 7]], "page_size": 2, "page_table_rows": [0], "output_idx_offset": [100]}
    indices = select(rows, 2, output_raw_idx=raw, abort_when_nan_found=False, **window, **mapped)
    assert indices == [[111, 114], [110, -1], [NAN_MARKER, -1]]
    assert raw.tolist() == [[1, 2], [0, -1], [NAN_MARKER, -1]]


@pytest.mark.parametrize(("marker", "fill", "expected"), [(-7, -1, [-7, -1]), (-1, -1, [-1, -1]), (-1, 5, [5, 5])])
def test_nan_marker(select, marker, fill, expected):
    options = {"nan_marker": marker, "idx_oob_fill_value": fill, "output_idx_offset": [10]}
    assert select([[1, NAN, 3], [1, 2, 3]], 2, abort_when_nan_found=False, **options) == [expected, [12, 11]]


def test_unchecked_nan_is_largest_and_ties_by_index(select):
    row = [[INF, -NAN, 1, NAN, NAN, 2]]
    assert select(row, 2, do_check_nan=False) == [[1, 3]]
    assert select(row, 5, do_check_nan=False) == [[1, 3, 4, 0, 5]]


def test_per_row_arguments_broadcast(select):
    rows = [[[1, 2, 3, 4]] * 3] * 2
    assert select(rows, 1, end=[1, 2, 3]) == [[[0], [1], [2]]] * 2
    assert select(rows, 1, end=[[2], [4]], output_idx_offset=[10]) == [[[11]] * 3, [[13]] * 3]


def test_a_matrix_takes_any_shape_with_an_element_for_each_row(select, device):
    rows, ends = [[1, 2, 3, 4]] * 4, torch.tensor([[1, 2], [3, 4]], device=device)
    assert select(rows, 1, end=ends) == [[0], [1], [2], [3]]
    assert select(rows, 1, end=ends.t()) == [[0], [2], [1], [3]]
    assert select(rows, 1, end=ends[1, 0]) == [[2]] * 4


def test_the_result_is_a_tuple_with_names(device):
    result = deep_select.topk(torch.tensor([1.0, 3.0], device=device), 1)
    values, indices = result
    assert isinstance(result, tuple) and result.values is values and result.indices is indices


def test_gradients_go_to_plain_columns(device):
    input = torch.tensor([[9.0, 1.0, 3.0, 2.0]], device=device, requires_grad=True)
    raw, begin = torch.empty(1, 2, dtype=torch.int32, device=device), torch.ones(1, dtype=torch.int32, device=device)
    values, _ = deep_select.topk(input, 2, sorted=True, begin=begin, relative=True, output_raw_idx=raw)
    values.backward(torch.tensor([[5.0, 7.0]], device=device))
    assert (raw.tolist(), input.grad.tolist()) == ([[1, 2]], [[0, 0, 5, 7]])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(("width", "page_size"), [(700, 1), (9000, 7), (140_000, 64)])
def test_packed_paged_prefill_on_hostile_rows(device, dtype, width, page_size):
    rows = windowed_rows(width, dtype, device, ("normal", "ascending", "few values", "-NaN inside"))
    pages = 2 * width // 3 // page_size
    options = {
        "page_table": torch.randperm(3 * pages, dtype=torch.int32, device=device).view(3, pages),
        "page_size": page_size,
        "page_table_rows": torch.randint(-1, 4, (rows.count,), dtype=torch.int32, device=device),
        "indices_type": torch.int32,
        "return_value": False,
        "idx_oob_fill_value": -1,
        "nan_marker": -1,
        "abort_when_nan_found": False,
    }
    raw = torch.empty(rows.count, 512, dtype=torch.int32, device=device)
    calls = [Call(rows, 512, relative=relative, **options) for relative in (False, True)]
    calls += [Call(rows, 512, relative=True, output_raw_idx=raw, **options, **order) for order in ORDERS.values()]
    check_everywhere(calls)
