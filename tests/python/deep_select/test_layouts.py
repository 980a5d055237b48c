"""Strides, leading shapes and empty dimensions."""

import pytest
import torch

import deep_select
from tests.python.deep_select.oracle import ORDERS, check
from tests.support.gpu import on_both_devices

pytestmark = on_both_devices

VIEWS = {
    "one row": lambda x: x[0, 0],
    "three dimensions": lambda x: x,
    "unit dimensions": lambda x: x[:, None, :, None],
    "transposed": lambda x: x[0].t(),
    "permuted": lambda x: x.transpose(0, 1),
    "every other row": lambda x: x[:, ::2],
    "every third column": lambda x: x[..., ::3],
    "column slice": lambda x: x[..., 3:-2],
    "one column": lambda x: x[..., 5:6],
    "repeated row": lambda x: x[0, 0].expand(7, -1),
    "repeated column": lambda x: x[..., :1].expand(-1, -1, 50),
    "overlapping rows": lambda x: x.flatten()[:400].unfold(0, 300, 7),
}


@pytest.mark.parametrize("view", VIEWS)
def test_input_views(device, view):
    input = VIEWS[view](torch.randn(4, 5, 301, device=device).bfloat16())
    end = torch.randint(input.shape[-1] + 2, input.shape[:-1], device=device)
    check(input, 20, sorted=True)
    check(input, 20, end=end)


def test_strided_per_row_arguments(device):
    input = torch.randn(3, 4, 200, device=device)
    integers = torch.randint(100, (4, 3, 2), dtype=torch.int32, device=device)
    table = torch.randperm(3 * 4 * 26, device=device).int()
    transposed, spaced = integers[..., 0].t(), integers.view(3, 4, 2)[..., 1]
    check(input, 9, begin=transposed, end=(spaced + 100).long(), output_idx_offset=spaced)
    check(input, 9, begin=spaced, end=integers.new_tensor(150).expand(3, 4), output_idx_offset=transposed)
    for page_table in (
        table.view(3, 4, 26)[..., ::2],
        table.view(26, 3, 4).permute(1, 2, 0),
        table.view(4, 3, 26).transpose(0, 1),
        table[:13].expand(3, 4, 13),
    ):
        check(input, 9, page_table=page_table, page_size=16)


@pytest.mark.parametrize(
    "view", [lambda x: x[:, :, ::2], lambda x: x[:, :, :3].transpose(0, 1), lambda x: x[:, :, 3:].transpose(1, 2)]
)
def test_strided_output(device, view):
    memory = torch.full((3, 3, 6), -7, device=device)
    check(torch.randn(3, 3, 50, device=device), 3, output_idx=view(memory))
    assert int((memory == -7).sum()) == 27


def test_input_and_output_may_be_slices_of_one_buffer(device):
    memory = torch.randn(6, 110, device=device)
    check(memory[:, :100], 10, output_idx=memory.view(torch.int32)[:, 100:])


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    ("shape", "k"), [((0, 9), 4), ((3, 0, 9), 4), ((3, 0), 4), ((0,), 4), ((3, 9), 0), ((0, 0), 0)]
)
def test_empty_dimensions(device, shape, k, order):
    input = torch.randn(shape, device=device)
    check(input, k, **ORDERS[order])
    check(
        input,
        k,
        end=torch.full(shape[:-1], 5, device=device),
        output_idx=torch.empty(*shape[:-1], k, dtype=torch.int32, device=device),
        page_table=torch.zeros(shape, dtype=torch.int32, device=device),
        page_size=1,
        **ORDERS[order],
    )


def test_more_than_65535_rows(device):
    check(torch.randn(66_000, 24, device=device).bfloat16(), 5, sorted=True)


def test_outputs_are_ordinary_tensors(device):
    input = torch.nn.Parameter(torch.randn(2, 30, device=device), requires_grad=False)
    for output in deep_select.topk(input, 3):
        assert type(output) is torch.Tensor
        assert (output.device, output.stride()) == (input.device, (3, 1))
        assert output.resize_(1000).numel() == 1000
