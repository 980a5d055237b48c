"""Paddle tensors on the CPU, against the same calls on torch tensors."""

import math

import pytest
import torch

import deep_select
from tests.python.deep_select.oracle import DTYPES, Call, Rows
from tests.support.paddle_import import paddle
from tests.support.process import check_script


def to_paddle(value):
    if isinstance(value, torch.dtype):
        return getattr(paddle, str(value).removeprefix("torch."))
    if not torch.is_tensor(value):
        return value
    exact = value.detach().float() if value.is_floating_point() else value
    return paddle.to_tensor(exact.numpy(), place="cpu").astype(to_paddle(value.dtype))


def to_torch(tensor):
    assert isinstance(tensor, paddle.Tensor)
    dtype = getattr(torch, str(tensor.dtype).removeprefix("paddle."))
    return torch.tensor((tensor.astype("float32") if dtype.is_floating_point else tensor).numpy().copy()).to(dtype)


def check(input, k, end=None, **options):
    converted = {name: to_paddle(value) for name, value in options.items()}
    values, indices = deep_select.topk(to_paddle(input), k, end=to_paddle(end), **converted)
    Call(Rows(input, end=end), k, **options).verify(None if values is None else to_torch(values), to_torch(indices))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_results(dtype):
    input = torch.randn(2, 3, 500).to(dtype)
    end = torch.randint(500, (2, 3), dtype=torch.int32)
    table = torch.randperm(60, dtype=torch.int32).view(2, 3, 10)
    check(input, 70, sorted=True)
    check(input[0, 0], 70, end=end[0, 0])
    check(input, 70, end, indices_type=torch.int32, return_value=False, output_idx_offset=end)
    check(input, 70, end, page_table=table, page_size=50, sorted_index=True)


def test_indexer_options():
    input, table = torch.randn(2, 3, 50), torch.randperm(8, dtype=torch.int32).view(2, 4)
    begin, table_rows = torch.tensor([0, 5, 45]), torch.tensor([[1], [0]], dtype=torch.int32)
    options = {"sorted": True, "relative": True, "page_table": table, "page_size": 8, "page_table_rows": table_rows}
    converted, raw = {name: to_paddle(value) for name, value in options.items()}, paddle.zeros([2, 3, 7], "int32")
    result = deep_select.topk(to_paddle(input), 7, begin=to_paddle(begin), output_raw_idx=raw, **converted)
    Call(Rows(input, begin), 7, output_raw_idx=to_torch(raw), **options).verify(*map(to_torch, result))


@pytest.mark.parametrize(("shape", "k"), [((0, 9), 4), ((3, 0), 4), ((3, 9), 0)])
def test_empty_dimensions(shape, k):
    check(torch.randn(shape), k)
    input = paddle.zeros(shape)
    input.stop_gradient = False
    deep_select.topk(input, k)[0].sum().backward()
    assert list(input.grad.shape) == list(shape)


@pytest.mark.parametrize("view", [lambda x: x[1:, 3:], lambda x: x[:, ::2], lambda x: x.T, lambda x: x[::-1, ::-1]])
def test_views(view):
    input = view(paddle.randn([20, 30]))
    Call(Rows(to_torch(input)), 5).verify(*map(to_torch, deep_select.topk(input, 5)))


@pytest.mark.parametrize("columns", [slice(2, 7), slice(0, 10, 2)])
def test_output_idx(columns):
    input, memory = paddle.randn([4, 30]), paddle.full([4, 10], -7, "int32")
    buffer = memory[:, columns]
    assert deep_select.topk(input, 5, sorted=True, output_idx=buffer)[1] is buffer
    expected = torch.full((4, 10), -7, dtype=torch.int32)
    expected[:, columns] = to_torch(input).topk(5).indices
    assert torch.equal(to_torch(memory), expected)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_gradient(dtype):
    input, end, upstream = torch.randn(3, 40).to(dtype), torch.tensor([40, 2, 40]), torch.randn(3, 5).to(dtype)
    input[2, 3] = math.nan
    options = {"sorted": True, "abort_when_nan_found": False}
    deep_select.topk(input.requires_grad_(), 5, end=end, **options)[0].backward(upstream)

    twin = to_paddle(input)
    twin.stop_gradient = False
    values, indices = deep_select.topk(twin, 5, end=to_paddle(end), **options)
    assert indices.stop_gradient
    values.backward(to_paddle(upstream))
    assert torch.equal(to_torch(twin.grad), input.grad)
    with paddle.no_grad():
        assert deep_select.topk(twin, 5, **options)[0].stop_gradient


def test_frameworks_do_not_mix():
    with pytest.raises(TypeError, match="end must be a paddle tensor, as input is, got a torch tensor"):
        deep_select.topk(paddle.zeros([2, 9]), 1, end=torch.zeros(2, dtype=torch.int32))
    with pytest.raises(TypeError, match=r"indices_type must be a paddle dtype, got torch\.int32"):
        deep_select.topk(paddle.zeros([2, 9]), 1, indices_type=torch.int32)


def test_works_without_torch():
    check_script("""
        import sys
        sys.modules["torch"] = None
        import deep_select
        from tests.support.paddle_import import paddle
        input = paddle.to_tensor([1.0, 3.0, 2.0], stop_gradient=False)
        values, indices = deep_select.topk(input, 2, sorted=True)
        values.sum().backward()
        assert (indices.tolist(), input.grad.tolist()) == ([1, 2], [0, 1, 1])
    """)
