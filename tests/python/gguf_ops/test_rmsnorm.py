import pytest
import torch

from gguf_ops import rmsnorm
from tests.python.gguf_ops.oracle import DTYPES, assert_rounded_once, for_all_dtypes, randn
from tests.support.gpu import capture, on_both_devices, require_gpu_memory, requires_gpu
from tests.support.memory import guarded_allocations


def reference(x, weight, eps):
    x = x.double()
    return x * weight.double() / (x.square().mean(-1, keepdim=True) + eps).sqrt()


def check(x, weight, eps=1e-6):
    with guarded_allocations():
        actual = rmsnorm(x, weight, eps)
    assert actual.dtype == x.dtype
    assert_rounded_once(actual, reference(x, weight, eps))


@for_all_dtypes
@pytest.mark.parametrize("width", [1, 7, 128, 1001, 4096, 5120, 70_000])
@on_both_devices
def test_equals_the_formula(device, dtype, width):
    for weight_dtype in DTYPES:
        check(randn(2, 3, width, dtype=dtype, device=device), randn(width, dtype=weight_dtype, device=device))


@on_both_devices
def test_any_alignment_and_strides(device):
    x, weight = randn(4, 6, 136, dtype=torch.float16, device=device), randn(256, device=device)
    for view in (x[..., :128], x[..., 1:129], x[:, :2, :128], x[0, 0, :128], x[0, :1, :128].expand(3, -1)):
        for weight_view in (weight[:128], weight[1:129], weight[::2]):
            check(view, weight_view)
    check(x.mT, weight[:6])


@on_both_devices
def test_squares_beyond_float16_and_rows_of_zeros(device):
    x = randn(3, 512, dtype=torch.float16, device=device) * torch.tensor(
        [[10_000], [0], [1e-3]], dtype=torch.float16, device=device
    )
    check(x, randn(512, device=device), eps=1e-5)


@pytest.mark.parametrize("shape", [(0, 8), (3, 0)])
@on_both_devices
def test_empty(device, shape):
    x, weight = randn(*shape, device=device).requires_grad_(), randn(shape[1], device=device).requires_grad_()
    rmsnorm(x, weight, 1e-6).sum().backward()
    assert x.grad.shape == shape
    assert torch.equal(weight.grad, torch.zeros_like(weight))


@for_all_dtypes
@pytest.mark.parametrize("shape", [(96,), (2, 5, 96)])
@on_both_devices
def test_gradients(device, dtype, shape):
    inputs = [
        randn(*shape, dtype=dtype, device=device).requires_grad_(),
        (randn(96, device=device) + 2).requires_grad_(),
    ]
    gradient = randn(*shape, dtype=dtype, device=device).flip(-1)
    actual = torch.autograd.grad(rmsnorm(*inputs, 0.1), inputs, gradient)
    torch.testing.assert_close(actual, torch.autograd.grad(reference(*inputs, 0.1), inputs, gradient.double()))


@requires_gpu
def test_graph_replay():
    x, weight = randn(4, 256, device="cuda"), randn(256, device="cuda")
    graph, out = capture(lambda: rmsnorm(x, weight, 1e-6))
    x += 1
    graph.replay()
    assert_rounded_once(out, reference(x, weight, 1e-6))


@requires_gpu
def test_huge_more_than_2_to_the_31_elements():
    require_gpu_memory(9)
    x, weight = torch.empty(262_145, 8192, dtype=torch.bfloat16, device="cuda"), randn(8192, device="cuda")
    x[-2:] = randn(2, 8192, device="cuda")
    assert_rounded_once(rmsnorm(x, weight, 1e-6)[-2:], reference(x[-2:], weight, 1e-6))
