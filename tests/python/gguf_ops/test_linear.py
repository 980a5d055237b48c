import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from gguf_ops import _dense, dequantize, linear, quantize
from tests.python.gguf_ops.oracle import (
    DTYPES,
    SIZES,
    Type,
    assert_accurate,
    for_all_dtypes,
    for_all_types,
    for_types,
    randn,
    random_matrix,
)
from tests.support.gpu import capture, delay_stream, on_both_devices, require_gpu_memory, requires_gpu
from tests.support.memory import guarded_allocations

# On an H100 these reach the direct kernel with one and with two groups of tokens, the medium and the wide tile, and the
# dense product. On the CPU they reach both loops and the dense product.
TOKENS = [1, 13, 40, 130, 700]


def check(x, data, qtype, weight, bias=None):
    with guarded_allocations():
        actual = linear(x, data, qtype, bias)
    assert_accurate(actual, x, weight, bias)


def ragged_width(qtype, chunks):
    """Where the type allows it, the last chunk of 256 elements is not full."""
    return 256 * chunks + SIZES[qtype][0] % 256


@on_both_devices
@for_all_types
def test_equals_the_dense_product(device, qtype):
    data, weight = random_matrix(qtype, 86, ragged_width(qtype, 9), device=device)
    for dtype in DTYPES:
        for tokens in TOKENS if device == "cuda" else [1, 13, 40]:
            check(randn(tokens, weight.shape[1], dtype=dtype, device=device), data, qtype, weight)


@requires_gpu
@for_all_types
def test_long_rows_and_many_rows(qtype):
    for outputs, chunks in ((200, 35), (40_000, 3)):
        data, weight = random_matrix(qtype, outputs, ragged_width(qtype, chunks), device="cuda")
        for tokens, dtype in ((3, torch.float32), (7, torch.float16), (12, torch.bfloat16), (16, torch.float16)):
            check(randn(tokens, weight.shape[1], dtype=dtype, device="cuda"), data, qtype, weight)
        for tokens in (64, 300):
            check(randn(tokens, weight.shape[1], dtype=torch.bfloat16, device="cuda"), data, qtype, weight)


@requires_gpu
@for_types([Type.Q4_K, Type.Q8_0, Type.IQ2_XS, Type.F16, Type.F32])
def test_rows_that_take_many_panels_of_x(qtype):
    # An odd number of outputs keeps every call with the direct kernel. With wide types, a panel is a single round.
    for outputs, chunks in ((201, 141), (4201, 37), (14001, 19), (36001, 9)):
        data, weight = random_matrix(qtype, outputs, ragged_width(qtype, chunks), device="cuda")
        for tokens, dtype in ((1, torch.bfloat16), (8, torch.float32), (16, torch.bfloat16), (29, torch.float16)):
            check(randn(tokens, weight.shape[1], dtype=dtype, device="cuda"), data, qtype, weight)


@on_both_devices
@for_all_types
def test_weights_at_any_alignment(device, qtype):
    rows, weight = random_matrix(qtype, 34, ragged_width(qtype, 2), device=device)
    size = rows.shape[1]
    for offset, gap in ((1, 0), (2, 2), (8, 4), (0, 1)):
        # Bytes of all ones are NaN as a scale. The last row ends where the memory does.
        memory = torch.full((offset + 33 * (size + gap) + size,), 255, dtype=torch.uint8, device=device)
        data = memory[offset:].as_strided(rows.shape, (size + gap, 1)).copy_(rows)
        for tokens in (2, 40):
            check(randn(tokens, weight.shape[1], dtype=torch.bfloat16, device=device), data, qtype, weight)


@on_both_devices
@for_all_dtypes
@pytest.mark.parametrize("outputs", [1, 33, 50])
def test_bias_and_every_small_number_of_tokens(device, dtype, outputs):
    data, weight = random_matrix(Type.Q5_0, outputs, 576, device=device)
    for tokens in [*range(1, 19), 31, 32, 33, 63, 64, 65, 97, 128, 129, 640, 641]:
        x = randn(tokens, 576, dtype=dtype, device=device)
        bias = randn(2 * outputs, dtype=DTYPES[tokens % 3], device=device)[::2].to(dtype).to(DTYPES[tokens % 3])
        actual = linear(x, data, Type.Q5_0, bias)
        exact = x.double() @ weight.double().T + bias.double()
        # Too few results for a statement on their norm.
        limit = max(torch.finfo(dtype).eps, 1e-5) * 4 * (x.double().square() @ weight.double().square().T).sqrt()
        assert ((actual - exact).abs() <= limit).all()


@on_both_devices
@pytest.mark.parametrize("tokens", TOKENS)
def test_any_shape_and_strides(device, tokens):
    data, weight = random_matrix(Type.Q8_0, 48, 320, device=device)
    x = randn(tokens, 3, 330, dtype=torch.float16, device=device)
    views = [x[..., :320], x[:, 0, 1:321], x[:, :2, 2:322], x[0, 0, :320], x[0, :1, :320].expand(tokens, -1)]
    for view in [*views, x[:, 0, :320].T.contiguous().T]:
        check(view, data, Type.Q8_0, weight)
    check(x[:, 0, :288], data[::2, 34:], Type.Q8_0, weight[::2, 32:])
    check(x[:, 0, :320], data.T.contiguous().T, Type.Q8_0, weight)
    check(x[:, 0, :320], data[:1].expand(48, -1), Type.Q8_0, weight[:1].expand(48, -1))


@on_both_devices
@pytest.mark.parametrize(("tokens", "outputs", "inputs"), [(0, 4, 32), (3, 0, 32), (3, 4, 0), (40, 4, 0), (700, 4, 0)])
def test_empty(device, tokens, outputs, inputs):
    data, _ = random_matrix(Type.Q4_0, outputs, inputs, device=device)
    x = randn(tokens, inputs, dtype=torch.bfloat16, device=device).requires_grad_()
    bias = randn(outputs, dtype=torch.bfloat16, device=device).requires_grad_()
    y = linear(x, data, Type.Q4_0, bias)
    assert torch.equal(y, bias.expand(tokens, -1))
    y.sum().backward()
    assert torch.equal(x.grad, torch.zeros_like(x))
    assert torch.equal(bias.grad, torch.full_like(bias, tokens))


@on_both_devices
@for_types([Type.Q4_0, Type.Q4_1, Type.Q8_0, Type.Q8_K, Type.MXFP4])
def test_very_small_and_very_large_numbers(device, qtype):
    cases = [
        (torch.float16, 3e-4, 1),
        (torch.float16, 1e3, 1e-3),
        (torch.bfloat16, 1e-4, 1e-12),
        (torch.bfloat16, 1e4, 1e20),
    ]
    if qtype in (Type.Q8_K, Type.MXFP4):
        cases += [(torch.bfloat16, 1e30, 1e-30), (torch.bfloat16, 1e-30, 1e30)]
    for dtype, weight_size, x_size in cases:
        data = quantize(randn(64, 512) * weight_size, qtype).to(device)
        for tokens in (4, 40):
            x = (randn(tokens, 512, device=device).flip(1) * x_size).to(dtype)
            check(x, data, qtype, dequantize(data, qtype, torch.float32))


@on_both_devices
def test_an_offset_that_cancels_most_codes_costs_no_accuracy(device):
    weights = randn(64, 512) * 0.05
    weights[:, ::64], weights[:, 32::64] = 1, -1
    data, x = quantize(weights, Type.Q5_1).to(device), randn(8, 512, device=device).flip(1)
    x[:, ::32] = 0
    check(x.bfloat16(), data, Type.Q5_1, dequantize(data, Type.Q5_1, torch.float32))


@on_both_devices
@pytest.mark.parametrize("tokens", TOKENS[1:])
def test_a_token_that_is_not_finite_spoils_only_itself(device, tokens):
    data, _ = random_matrix(Type.Q4_0, 32, 288, device=device)
    x = randn(tokens, 288, dtype=torch.bfloat16, device=device)
    expected = linear(x, data, Type.Q4_0)
    x[1] = torch.nan
    actual = linear(x, data, Type.Q4_0)
    assert actual[1].isnan().all()
    assert torch.equal(actual[::2], expected[::2])


@on_both_devices
@pytest.mark.parametrize("tokens", TOKENS)
def test_the_same_call_gives_the_same_bytes(device, tokens):
    data, _ = random_matrix(Type.Q4_K, 256, 8192 if device == "cuda" else 512, device=device)
    x = randn(tokens, data.shape[1] // 144 * 256, dtype=torch.bfloat16, device=device)
    first, *others = (linear(x, data, Type.Q4_K) for _ in range(8))
    assert all(torch.equal(first, other) for other in others)


@on_both_devices
@for_all_dtypes
def test_gradients(device, dtype):
    data, weight = random_matrix(Type.Q6_K, 40, 512, device=device)
    x, bias = randn(2, 5, 512, dtype=dtype, device=device).requires_grad_(), randn(40, device=device).requires_grad_()
    gradient, saved = randn(2, 5, 40, dtype=dtype, device=device), []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: saved.append(tensor) or tensor, lambda tensor: tensor):
        linear(x, data, Type.Q6_K, bias).backward(gradient)
    assert [tensor.data_ptr() for tensor in saved] == [data.data_ptr()]
    assert_accurate(x.grad, gradient, weight.T)
    torch.testing.assert_close(bias.grad, gradient.float().sum((0, 1)))


@on_both_devices
def test_second_derivative(device):
    data, weight = random_matrix(Type.Q4_0, 8, 32, device=device)

    def second(product):
        x = randn(3, 32, device=device).requires_grad_()
        (first,) = torch.autograd.grad(product(x).square().sum(), x, create_graph=True)
        return torch.autograd.grad(first.sum(), x)[0]

    actual, expected = second(lambda x: linear(x, data, Type.Q4_0)), second(lambda x: x @ weight.T)
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


@on_both_devices
@pytest.mark.parametrize("tokens", [3, 700])
def test_follows_autocast(device, tokens):
    data, _ = random_matrix(Type.Q4_0, 16, 64, device=device)
    x, bias = randn(tokens, 64, device=device).requires_grad_(), randn(16, device=device).requires_grad_()
    with torch.autocast(device, torch.bfloat16):
        y = linear(x, data, Type.Q4_0, bias)
    assert torch.equal(y, linear(x.bfloat16(), data, Type.Q4_0, bias))
    y.sum().backward()
    assert (y.dtype, x.grad.dtype, bias.grad.dtype) == (torch.bfloat16, torch.float32, torch.float32)


@on_both_devices
@pytest.mark.parametrize("requires_grad", [False, True])
def test_only_many_tokens_take_the_dense_product(device, requires_grad, monkeypatch):
    data, _ = random_matrix(Type.Q4_0, 16, 64, device=device)
    multiply, seen = _dense.multiply, []
    monkeypatch.setattr(_dense, "multiply", lambda x, *rest: seen.append(len(x)) or multiply(x, *rest))
    for tokens in (8, 700):
        linear(randn(tokens, 64, device=device).requires_grad_(requires_grad), data, Type.Q4_0)
    assert seen == [700]


class LargestAllocation(TorchDispatchMode):
    bytes = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor) and result.is_floating_point():
            self.bytes = max(self.bytes, result.nbytes)
        return result


@on_both_devices
def test_dense_products_go_piece_by_piece(device, monkeypatch):
    monkeypatch.setitem(_dense._PIECE_BYTES, device, 300_000)
    data, weight = random_matrix(Type.Q4_K, 700, 768, device=device)
    x, gradient, bias = randn(9, 768, device=device), randn(9, 700, device=device), randn(700, device=device)
    with LargestAllocation() as largest:
        y, x_gradient = _dense.multiply(x, data, Type.Q4_K, bias), _dense.multiply_transposed(gradient, data, Type.Q4_K)
    assert 0 < largest.bytes <= 300_000
    assert_accurate(y, x, weight, bias)
    assert_accurate(x_gradient, gradient, weight.T)


@requires_gpu
@pytest.mark.parametrize("tokens", TOKENS)
def test_graph_replay_and_a_busy_stream(tokens):
    rows, weight = random_matrix(Type.Q4_K, 512, 512, device="cuda")
    x, data = randn(tokens, 512, dtype=torch.bfloat16, device="cuda"), torch.zeros_like(rows)

    # Each kernel reads what the one before it wrote, though it may start early.
    def chain():
        return linear(hidden := linear(x, data.copy_(rows), Type.Q4_K), data, Type.Q4_K), hidden

    graph, (y, hidden) = capture(chain)
    x *= 2
    data.zero_()
    graph.replay()
    assert_accurate(hidden, x, weight)
    assert_accurate(y, hidden, weight)
    data.zero_()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        delay_stream()
        assert torch.equal(chain()[0], y)


@requires_gpu
def test_huge_more_than_2_to_the_31_bytes_with_little_scratch():
    require_gpu_memory(6)
    rows, weight = random_matrix(Type.Q8_0, 64, 4096, device="cuda")
    data = rows.repeat(8000, 1)
    for tokens in (2, 16, 130, 700):
        x = randn(tokens, 4096, dtype=torch.bfloat16, device="cuda")
        assert_accurate(linear(x, rows, Type.Q8_0), x, weight)  # cuBLAS makes its workspace
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        y = linear(x, data, Type.Q8_0)
        assert torch.cuda.max_memory_allocated() - before - y.nbytes < 256e6
        assert_accurate(y[:, -64:], x, weight)
        del y
