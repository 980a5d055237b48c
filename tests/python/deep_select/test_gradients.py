import math

import pytest
import torch

import deep_select
from tests.python.deep_select.oracle import DTYPES, ORDERS, Call, Rows
from tests.support.gpu import on_both_devices

pytestmark = on_both_devices


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("width", [300, 70_000])
@pytest.mark.parametrize("into_buffer", [False, True])
def test_gradient_reaches_the_chosen_columns_only(device, dtype, order, width, into_buffer):
    input = torch.randn(2, 2, width, device=device).to(dtype)
    input[1, 1, 7] = math.nan
    end = torch.tensor([[width, 9], [0, width]], device=device)
    pages = width // 16 + 1
    table = torch.arange(pages - 1, -1, -1, dtype=torch.int32, device=device).expand(2, 2, pages)
    call = Call(
        Rows(input.requires_grad_(), end=end),
        20,
        page_table=table,
        page_size=16,
        output_idx_offset=torch.full((2, 2), 1000, dtype=torch.int32, device=device),
        output_idx=torch.empty(2, 2, 20, dtype=torch.int32, device=device) if into_buffer else None,
        abort_when_nan_found=False,
        **ORDERS[order],
    )
    values, indices = call.run()
    call.verify(values, indices)
    assert not indices.requires_grad

    upstream = torch.randn_like(values).masked_fill(~call.live.view(2, 2, 20), math.nan)
    values.backward(upstream)
    paged = indices.long() - 1000
    columns = (pages - 1 - paged // 16) * 16 + paged % 16
    expected = torch.zeros_like(input)
    for i, j, slot in call.live.view(2, 2, 20).nonzero().tolist():
        expected[i, j, columns[i, j, slot]] = upstream[i, j, slot]
    assert torch.equal(input.grad, expected)


def test_first_and_second_derivatives_match_torch(device):
    input = torch.randn(50, 3, device=device, requires_grad=True)

    def derivatives(select):
        (first,) = torch.autograd.grad(
            select(input.t(), 5, sorted=True)[0].mul_(2).pow(3).sum(), input, create_graph=True
        )
        return first, torch.autograd.grad(first.sum(), input)[0]

    torch.testing.assert_close(derivatives(deep_select.topk), derivatives(lambda *a, **k: [torch.topk(*a, **k)[0] + 0]))


@pytest.mark.parametrize(("shape", "k"), [((0, 9), 4), ((3, 0), 4), ((3, 9), 0)])
def test_empty_dimensions(device, shape, k):
    input = torch.randn(shape, device=device, requires_grad=True)
    deep_select.topk(input, k)[0].sum().backward()
    assert torch.equal(input.grad, torch.zeros_like(input))


def test_no_gradient_unless_wanted(device):
    input = torch.randn(3, 50, device=device, requires_grad=True)
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            buffer = torch.empty(3, 5, dtype=torch.int32, device=device)
            assert not deep_select.topk(input, 5, output_idx=buffer)[0].requires_grad
    assert deep_select.topk(input, 5, return_value=False)[0] is None


def test_autograd_notices_that_output_idx_was_overwritten(device):
    input = torch.randn(3, 50, device=device, requires_grad=True)
    buffer = torch.zeros(3, 5, dtype=torch.int64, device=device)
    gathered = input.gather(-1, buffer)
    deep_select.topk(input.detach(), 5, output_idx=buffer)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        gathered.sum().backward()
