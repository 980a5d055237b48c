"""More than 2^31 elements. It is one test, so that parallel workers never hold these tensors at the same time."""

import torch

import deep_select
from tests.python.deep_select.oracle import Call, Rows
from tests.support.gpu import require_gpu_memory, requires_gpu


def many_rows():
    input = torch.empty(65_600, 32_776, dtype=torch.bfloat16, device="cuda").normal_()
    values, indices = deep_select.topk(input, 64, sorted=True)
    for rows in (slice(0, 8), slice(65_510, None)):
        Call(Rows(input[rows]), 64, sorted=True).verify(values[rows], indices[rows])


def longest_row():
    width = 2**31 - 1
    input = torch.zeros(width + 1, dtype=torch.bfloat16, device="cuda")[1:]
    winners = [width - 1, 2**30 + 1, 12_345]
    for rank, column in enumerate(winners):
        input[column] = 3 - rank
    assert deep_select.topk(input, 6, sorted=True)[1].tolist() == [*winners, 0, 1, 2]
    begin = torch.tensor(width - 5000, device="cuda")
    assert deep_select.topk(input, 3, sorted_index=True, begin=begin)[1].tolist() == [
        width - 5000,
        width - 4999,
        width - 1,
    ]


def largest_output():
    row = torch.randn(1, 2100, dtype=torch.bfloat16, device="cuda")
    options = {"indices_type": torch.int32, "return_value": False, "sorted_index": True}
    _, indices = deep_select.topk(row.expand(2**20 + 9, -1), 2048, **options)
    assert (indices[-20:] == Call(Rows(row), 2048, **options).indices).all()


@requires_gpu
def test_more_than_2_to_the_31_elements():
    for case in (many_rows, longest_row, largest_output):
        require_gpu_memory(10)
        case()
    torch.cuda.empty_cache()
