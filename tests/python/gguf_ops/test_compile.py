import pytest
import torch

from gguf_ops import dequantize, embed, linear, linear_experts, quantize, rmsnorm, rope_
from tests.python.gguf_ops.oracle import Type, assert_identical, decode, randn, random_blocks, random_matrix
from tests.support.gpu import on_both_devices, requires_gpu


def compiled(function, device, **options):
    # On the CPU, aot_eager traces and functionalizes as Inductor does, and needs no C++ compiler.
    torch.compiler.reset()
    return torch.compile(function, backend="inductor" if device == "cuda" else "aot_eager", fullgraph=True, **options)


@on_both_devices
@pytest.mark.parametrize("dynamic", [False, True])
def test_decoding(device, dynamic):
    def function(ids, data, qtype, out):
        dequantize(data, qtype, torch.float32, out=out)
        return dequantize(data, qtype), embed(ids, data, qtype, torch.bfloat16)

    function = compiled(function, device, dynamic=dynamic)
    for qtype, given, rows in ((Type.Q4_K, Type.Q4_K, 3), (Type.IQ2_XS, 17, 5)):
        data, ids = random_blocks(qtype, rows, 512), torch.tensor([2, 0])
        out = torch.zeros(rows, 512, device=device)
        everything, some = function(ids.to(device), data.to(device), given, out)
        assert_identical(out, decode(data, qtype))
        assert_identical(everything, decode(data, qtype, torch.float16))
        assert_identical(some, decode(data[ids], qtype, torch.bfloat16))


def test_quantize():
    x = torch.linspace(-1, 2, 256).view(4, 64)
    assert torch.equal(compiled(lambda x: quantize(x, Type.Q5_0), "cpu")(x), quantize(x, Type.Q5_0))


@on_both_devices
def test_products_and_their_gradients_are_compiled_once_for_any_number_of_tokens(device):
    data, _ = random_matrix(Type.Q4_0, 3, 64, 64, device=device)

    def loss(x, ids):
        return linear_experts(linear(x, data[0], Type.Q4_0), data, Type.Q4_0, ids).square().sum()

    function = compiled(loss, device, dynamic=True)
    for tokens, stance in ((5, "default"), (1000, "fail_on_recompile")):
        x, ids = randn(tokens, 64, device=device).requires_grad_(), torch.arange(2 * tokens).view(-1, 2).to(device) % 3
        with torch.compiler.set_stance(stance):
            (actual,) = torch.autograd.grad(function(x, ids), x)
        torch.testing.assert_close(actual, torch.autograd.grad(loss(x, ids), x)[0], rtol=1e-4, atol=1e-2)


def layers(x, weight, position):
    return rope_(rmsnorm(x, weight, 1e-6), 32, position, 10_000.0, interleaved=False)


@requires_gpu
def test_a_decoding_loop_is_compiled_once():
    x, weight = torch.randn(2, 1, 4, 64, device="cuda"), torch.randn(64, device="cuda")
    function = compiled(layers, "cuda", dynamic=True)
    function(x, weight, 2)
    with torch.compiler.set_stance("fail_on_recompile"):
        for position in (3, 4, 500):
            assert torch.equal(function(x, weight, position), layers(x, weight, position))


@requires_gpu
def test_rope_writes_through_a_view_of_an_input():
    def function(qkv):
        rope_(qkv[:, :, 1], 16, 7, 10_000.0, interleaved=True)

    actual = torch.randn(2, 3, 3, 4, 16, device="cuda")
    expected = actual.clone()
    function(expected)
    compiled(function, "cuda")(actual)
    assert torch.equal(actual, expected)


def test_meta_tensors():
    data = torch.empty(3, 2, 210, dtype=torch.uint8, device="meta")
    x = dequantize(data, Type.Q6_K)
    assert (x.shape, x.dtype, x.device) == ((3, 2, 256), torch.float16, data.device)
    assert layers(x[None], x[0, 0], 0).shape == (1, 3, 2, 256)
    with pytest.raises(ValueError, match="whole number of Q4_K blocks of 144 bytes, got 210"):
        dequantize(data, Type.Q4_K)
    with pytest.raises(TypeError, match="qtype must be an int, got str"):
        dequantize(data, "14")


@on_both_devices
def test_registrations_agree_with_the_operators(device):
    operators, x = torch.ops.gguf_ops, torch.randn(2, 3, 4, 32, device=device)
    data, ids = quantize(x.cpu().view(6, 128), Type.Q8_0).to(device), torch.tensor([[1, 5]], device=device)
    calls = {
        operators.dequantize_v2: (data, 8, torch.float16, None),
        operators.dequantize_into_v2: (data, 8, torch.float32, x.view(6, 128)),
        operators.embed: (ids, data, 8, torch.bfloat16),
    }
    if device == "cpu":
        calls[operators.quantize] = (x, 2)
    calls[operators.rmsnorm] = (x.clone().requires_grad_(), x[0, 0, 0].clone().requires_grad_(), 1e-6)
    calls[operators.rope__into] = (x, 16, 3, 10_000.0, True, None, None)
    calls[operators.linear] = (x.view(6, 128).clone().requires_grad_(), data, 8, None)
    stack, gradient = data.view(2, 3, -1), x[:1, :2, 0, :3].clone().requires_grad_()
    calls[operators.experts_transposed_uncaptured] = (gradient, stack, 8, ids)
    for operator, arguments in calls.items():
        assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}
