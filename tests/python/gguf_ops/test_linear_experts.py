import pytest
import torch

from gguf_ops import linear_experts
from tests.python.gguf_ops.oracle import (
    DTYPES,
    Type,
    assert_accurate,
    for_all_dtypes,
    for_all_types,
    randn,
    random_matrix,
)
from tests.support.gpu import capture, on_both_devices, requires_gpu
from tests.support.memory import guarded_allocations


def random_ids(tokens, choices, experts, device):
    """Some are out of range, at either end."""
    return torch.randint(-1, experts + 1, (tokens, choices), generator=torch.Generator().manual_seed(0)).to(device)


def assert_right(actual, x, weights, ids):
    rows = x if x.ndim == 3 else x[:, None].expand(-1, ids.shape[1], -1)
    assert actual.shape == (*ids.shape, weights.shape[1])
    assert not actual[(ids < 0) | (ids >= len(weights))].any()
    for expert, weight in enumerate(weights):
        assert_accurate(actual[ids == expert], rows[ids == expert], weight)


def check(x, data, qtype, weights, ids):
    with guarded_allocations():
        actual = linear_experts(x, data, qtype, ids)
    assert_right(actual, x, weights, ids)


@on_both_devices
@for_all_types
def test_equals_the_dense_products(device, qtype):
    data, weights = random_matrix(qtype, 3, 75, 512, device=device)
    # On a GPU, each choice is a tile of its own, and then the choices are grouped by expert.
    for tokens, dtype in zip((4, 20, 70), DTYPES, strict=True):
        check(randn(tokens, 512, dtype=dtype, device=device), data, qtype, weights, random_ids(tokens, 2, 3, device))


@on_both_devices
@for_all_dtypes
@pytest.mark.parametrize("tokens", [1, 9, 200])
def test_a_row_for_each_choice_and_any_strides(device, dtype, tokens):
    data, weights = random_matrix(Type.Q5_0, 8, 140, 352, device=device)
    x, ids = randn(tokens, 3, 322, dtype=dtype, device=device)[..., 1:321], random_ids(3, tokens, 4, device).int().T
    check(x, data[::2, 10:, 22:], Type.Q5_0, weights[::2, 10:, 32:], ids)


@on_both_devices
def test_long_rows_of_grouped_tokens(device):
    # On an H100, clusters split the columns of each tile, and some tiles have no tokens or no expert.
    data, weights = random_matrix(Type.Q4_K, 3, 40, 4352, device=device)
    x = randn(20, 4352, dtype=torch.bfloat16, device=device)
    check(x, data, Type.Q4_K, weights, random_ids(20, 2, 3, device))


@on_both_devices
@pytest.mark.parametrize("tokens", [2, 300])
def test_one_expert_gets_every_token_or_none_does(device, tokens):
    data, weights = random_matrix(Type.IQ2_XS, 5, 80, 256, device=device)
    x = randn(tokens, 256, dtype=torch.bfloat16, device=device)
    for expert in (4, 2**32 + 1, -(2**63)):
        check(x, data, Type.IQ2_XS, weights, torch.full((tokens, 2), expert, device=device))


@on_both_devices
@pytest.mark.parametrize(("tokens", "choices", "experts"), [(0, 2, 3), (2, 0, 3), (2, 2, 0), (40, 2, 0)])
def test_empty(device, tokens, choices, experts):
    data, _ = random_matrix(Type.Q4_0, experts, 6, 32, device=device)
    x = randn(tokens, 32, device=device).requires_grad_()
    y = linear_experts(x, data, Type.Q4_0, random_ids(tokens, choices, experts, device))
    assert torch.equal(y, y.new_zeros(tokens, choices, 6))
    y.sum().backward()
    assert torch.equal(x.grad, torch.zeros_like(x))


@on_both_devices
@pytest.mark.parametrize("shape", [(7, 64), (7, 2, 64)])
def test_first_and_second_derivatives(device, shape):
    data, weights = random_matrix(Type.Q8_0, 3, 32, 64, device=device)
    ids = random_ids(7, 2, 3, device)
    chosen = weights[ids.clamp(0, 2)] * ((ids >= 0) & (ids < 3))[..., None, None]

    def derivatives(product):
        x = randn(*shape, device=device).requires_grad_()
        (first,) = torch.autograd.grad(product(x).square().sum(), x, create_graph=True)
        return first, torch.autograd.grad(first.sum(), x)[0]

    actual = derivatives(lambda x: linear_experts(x, data, Type.Q8_0, ids))
    expected = derivatives(lambda x: (chosen * x.view(7, -1, 1, 64)).sum(-1))
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-3)


@requires_gpu
@pytest.mark.parametrize("tokens", [2, 500])
def test_graph_replay_reads_new_ids_and_repeats_its_bytes(tokens):
    data, weights = random_matrix(Type.Q4_K, 6, 96, 512, device="cuda")
    x, ids = randn(tokens, 512, dtype=torch.float16, device="cuda"), random_ids(tokens, 4, 6, "cuda")
    graph, y = capture(lambda: linear_experts(x, data, Type.Q4_K, ids))
    ids -= 1
    graph.replay()
    assert_right(y, x, weights, ids)
    assert torch.equal(y, linear_experts(x, data, Type.Q4_K, ids))
