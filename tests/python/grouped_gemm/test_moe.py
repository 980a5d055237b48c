import pytest
import torch

from grouped_gemm import moe
from tests.python.grouped_gemm.layers import assert_near, exact_layer, limit_of, random_layer
from tests.support.gpu import capture, delay_stream, require_gpu_memory, requires_gpu
from tests.support.memory import Guarded, bits, guarded_allocations

pytestmark = requires_gpu

each_dtype = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
each_precision = pytest.mark.parametrize("fp8", [False, True], ids=["16 bits", "fp8"])

# Tokens, experts, experts for each token, H and F. They reach both sorts, and each kernel of the products.
SHAPES = [
    (1, 8, 2, 128, 128),
    (5, 300, 8, 256, 384),
    (200, 8, 2, 384, 128),
    (3, 2, 128, 128, 128),
    (700, 200, 3, 128, 256),
    (2100, 5, 3, 640, 384),
    (70_000, 3, 1, 128, 128),
    (9, 2, 2, 8448, 128),
    # These have so few tokens that the pairs are not sorted at all, as has the first.
    (4, 128, 8, 384, 256),
    (2, 24, 3, 8448, 128),
    (1, 4, 1, 128, 8448),
]


def check(layer):
    with guarded_allocations():
        y = moe(**layer)
    assert y.dtype == layer["x"].dtype
    assert_near(y, exact_layer(**layer), limit_of(layer))


def gradients(function, layer, names, upstream):
    leaves = {name: layer[name].detach().requires_grad_() for name in names}
    y = function(**layer | leaves)
    return y, torch.autograd.grad(y, list(leaves.values()), upstream.to(y.dtype))


def check_gradients(layer, names=None, function=moe):
    names = names or (["x", "probs"] if "up_scales" in layer else ["x", "probs", "w_up", "w_down"])
    upstream = torch.randn_like(layer["x"].T).T
    y, got = gradients(function, layer, names, upstream)
    exact_y, exact = gradients(exact_layer, layer | {name: layer[name].double() for name in names}, names, upstream)
    assert_near(y, exact_y, limit_of(layer))
    for name, one, exact_one in zip(names, got, exact, strict=True):
        assert one.dtype == layer[name].dtype
        assert_near(one, exact_one, 0.01)


@each_dtype
@each_precision
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_layers(fp8_route, dtype, fp8, shape):
    check(random_layer(*shape, dtype, fp8=fp8))


@pytest.mark.parametrize(
    "shape", [(1, 8, 2, 8, 8), (2, 40, 3, 72, 200), (3, 4, 2, 8, 8), (20, 4, 2, 72, 200), (900, 3, 2, 136, 88)], ids=str
)
def test_widths_that_fill_no_tile(route, shape):
    check(random_layer(*shape))
    check_gradients(random_layer(*shape))


@each_dtype
@each_precision
@pytest.mark.parametrize("shape", [SHAPES[0], SHAPES[1], SHAPES[2], SHAPES[5]], ids=str)
def test_gradients(route, dtype, fp8, shape):
    check_gradients(random_layer(*shape, dtype, fp8=fp8))


@pytest.mark.parametrize("name", ["x", "probs", "w_up", "w_down"])
def test_one_gradient_alone(name):
    check_gradients(random_layer(200, 8, 2, 128, 64), [name])


@each_precision
@pytest.mark.parametrize(("tokens", "experts"), [(4, 64), (40, 12), (3000, 12)])
def test_experts_of_other_ranks_add_nothing(fp8_route, fp8, tokens, experts):
    layer = random_layer(tokens, experts, 4, 256, 128, fp8=fp8)
    layer["ids"] = layer["ids"] * 2 - experts // 2
    # As an int32 this id would be 1.
    layer["ids"][0] = 2**32 + 1
    layer["probs"][0] = torch.nan
    check(layer)
    check_gradients(layer)
    assert not moe(**layer)[0].any()


@pytest.mark.filterwarnings("ignore:Anomaly Detection")
def test_no_step_of_autograd_shows_unwritten_rows(route):
    layer = random_layer(300, 4, 2, 128, 64)
    layer["ids"] -= 2
    # The gates and values, and their gradient, will be allocated from this memory.
    poison = [torch.full((600, 128), torch.nan, dtype=torch.bfloat16, device="cuda") for _ in range(20)]
    del poison
    with torch.autograd.detect_anomaly():
        check_gradients(layer)


@each_precision
@pytest.mark.parametrize(
    ("tokens", "experts", "slots"), [(0, 4, 2), (5, 0, 2), (5, 4, 0), (1, 4, 1), (5, 4, 2), (3000, 4, 2)]
)
def test_no_local_pairs(route, fp8, tokens, experts, slots):
    layer = random_layer(tokens, 4, slots, 128, 128, fp8=fp8)
    layer = {name: tensor[:experts] if tensor.ndim == 3 else tensor for name, tensor in layer.items()}
    layer["ids"].fill_(-1)
    names = ["x", "probs"] + ["w_up", "w_down"] * (not fp8)
    y, got = gradients(moe, layer, names, torch.ones_like(layer["x"]))
    for result, like in zip([y, *got], ["x", *names], strict=True):
        assert torch.equal(result, torch.zeros_like(layer[like]))


@each_precision
@pytest.mark.parametrize("tokens", [2, 50])
def test_any_layout_and_type_of_the_routing(fp8, tokens):
    layer = random_layer(tokens, 16, 2, 128, 128, fp8=fp8)
    layer["x"] = Guarded((tokens, 128), torch.bfloat16, "cuda", row_padding=3, offset=1).tensor.copy_(layer["x"])
    layer["ids"], layer["probs"] = layer["ids"].int().T.contiguous().T, layer["probs"].bfloat16().T.contiguous().T
    check(layer)
    check_gradients(layer)


@pytest.mark.parametrize("experts", [2, 48])
def test_fp8_keeps_tokens_apart_and_hides_no_nan(experts):
    layer = random_layer(6, experts, 2, 256, 128, fp8=True)
    layer["x"][0], layer["x"][1, 5] = 0, torch.nan
    layer["x"][2:4] *= torch.tensor([[1e-6], [1e6]]).cuda()
    y, exact = moe(**layer), exact_layer(**layer)
    assert not y[0].any()
    assert y[1].isnan().all()
    for token in range(2, 6):
        assert_near(y[token], exact[token], 0.1)


@each_precision
@pytest.mark.parametrize("tokens", [1, 30, 4000])
def test_the_same_call_gives_the_same_bytes(fp8, tokens):
    layer = random_layer(tokens, 16, 4, 512, 256, fp8=fp8)
    names, upstream = ["x", "probs"] + ["w_up", "w_down"] * (not fp8), torch.randn_like(layer["x"])
    runs = [(moe(**layer), *gradients(moe, layer, names, upstream)[1]) for _ in range(10)]
    assert all(torch.equal(bits(one), bits(first)) for run in runs for one, first in zip(run, runs[0], strict=True))


@each_precision
@pytest.mark.parametrize("tokens", [1, 2, 3000])
def test_a_graph_of_layers_reads_new_ids(fp8_route, fp8, tokens):
    """Each layer's kernels start before the last one's have ended, and reuse its scratch."""
    layer = random_layer(tokens, 16, 4, 512, 256, fp8=fp8)

    def stack(wait):
        x = layer["x"]
        for shift in range(4):
            x = moe(**layer | {"x": x, "ids": ids[shift]})
            wait()
        return x

    ids = torch.randint(16, (4, tokens, 4)).cuda()
    graph, y = capture(lambda: stack(lambda: None))
    for _ in range(5):
        ids.random_(16)
        graph.replay()
        assert torch.equal(bits(y), bits(stack(torch.cuda.synchronize)))


@each_precision
def test_a_graph_holds_a_training_step_on_every_route(route, fp8):
    layer = random_layer(200, 8, 2, 256, 128, fp8=fp8)
    names, upstream = ["x", "probs"] + ["w_up", "w_down"] * (not fp8), torch.randn_like(layer["x"])
    graph, results = capture(lambda: gradients(moe, layer, names, upstream)[1])
    layer["ids"].random_(6)
    graph.replay()
    torch.testing.assert_close(results, gradients(moe, layer, names, upstream)[1], rtol=0, atol=0)


@each_precision
def test_a_side_stream(fp8):
    layer = random_layer(100, 8, 2, 128, 128, fp8=fp8)
    expected, x = moe(**layer), torch.zeros_like(layer["x"])
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        delay_stream()
        assert torch.equal(moe(**layer | {"x": x.copy_(layer["x"])}), expected)


def test_the_backward_pass_keeps_only_the_arguments_and_the_hidden_rows():
    layer, saved = random_layer(100, 8, 4, 256, 64), []
    layer["x"].requires_grad_()
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: saved.append(tensor) or tensor, lambda tensor: tensor):
        moe(**layer)
    given = {tensor.data_ptr() for tensor in layer.values()}
    assert [tensor.shape for tensor in saved if tensor.data_ptr() not in given] == [(400, 128)]


def test_the_hidden_rows_are_freed_before_the_gradient_of_w_up_is_made():
    layer = random_layer(512, 64, 2, 128, 2048)
    upstream, hidden_bytes = torch.randn_like(layer["x"]), 512 * 2 * 2 * 2048 * 2
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    gradients(moe, layer, ["x", "probs", "w_up", "w_down"], upstream)
    beside_the_results = torch.cuda.max_memory_allocated() - before - layer["w_up"].nbytes - layer["w_down"].nbytes
    # That leaves room for the gradient of the hidden rows, but not for the rows too.
    assert beside_the_results < 1.5 * hidden_bytes


def test_a_retained_graph_gives_the_same_gradients_again():
    layer = random_layer(100, 8, 2, 128, 64)
    leaves = [layer[name].requires_grad_() for name in ("x", "probs", "w_up", "w_down")]
    total = moe(**layer).sum()
    first, second = (torch.autograd.grad(total, leaves, retain_graph=True) for _ in range(2))
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_a_second_derivative_raises():
    layer = random_layer(4, 2, 1, 64, 64)
    x = layer["x"].requires_grad_()
    (first,) = torch.autograd.grad(moe(**layer).sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="no derivative"):
        first.sum().backward()


def test_autocast():
    layer = random_layer(50, 4, 2, 64, 64, torch.float32)
    with torch.autocast("cuda", torch.bfloat16):
        y = moe(**layer)
    assert y.dtype == torch.bfloat16
    assert_near(y, exact_layer(**layer), 0.015)


def test_training_under_autocast():
    layer = random_layer(50, 4, 2, 64, 64)
    check_gradients(
        {name: tensor.float() if tensor.ndim == 3 else tensor for name, tensor in layer.items()},
        function=torch.autocast("cuda", torch.bfloat16)(moe),
    )


@each_precision
def test_compiled_whole_with_any_number_of_tokens(route, fp8):
    torch.compiler.reset()
    compiled = torch.compile(moe, fullgraph=True, dynamic=True, backend="aot_eager")
    for tokens in (7, 3000):
        check_gradients(random_layer(tokens, 8, 2, 128, 256, fp8=fp8), function=compiled)


@each_precision
def test_more_than_two_to_the_31_elements(route, fp8):
    require_gpu_memory(12)
    layer = random_layer(38_000, 4, 8, 7168, 128, fp8=fp8)
    last = layer | {name: layer[name][-50:] for name in ("x", "ids", "probs")}
    assert_near(moe(**layer)[-50:], exact_layer(**last), limit_of(layer))
