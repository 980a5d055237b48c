from itertools import islice

import pytest
import torch

from grouped_gemm import backend, ops
from tests.python.grouped_gemm.reference import sinkhorn_passes
from tests.support.gpu import capture, requires_gpu
from tests.support.memory import guarded_allocations

pytestmark = requires_gpu

SHAPES = [(1, 1), (4096, 8), (100, 3), (3, 7000), (70_001, 5), (513, 160), (2000, 1030)]


def test_a_small_example():
    cost = torch.tensor([[1.0, 0], [2, 0], [0, 1], [3, 0]]).cuda()
    assert ops.sinkhorn_kernel(cost) is cost
    expected = [[0.103674, 0.146328], [0.164554, 0.085442], [0.021875, 0.228136], [0.209897, 0.040094]]
    torch.testing.assert_close(cost.cpu(), torch.tensor(expected), rtol=0, atol=2e-6)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("passes", [1, 2, 5])
def test_max_iters_returns_that_pass(shape, passes):
    cost = 3 * torch.randn(shape, device="cuda")
    *_, (expected, _) = islice(sinkhorn_passes(cost), passes)
    with guarded_allocations():
        backend.sinkhorn(cost, -1.0, max_iters=passes)
    torch.testing.assert_close(cost.double(), expected, rtol=2e-5, atol=0)


@pytest.mark.parametrize("shape", [(100, 8), (4096, 8)], ids=str)
@pytest.mark.parametrize(("deviation", "tol"), [(1, 1e-4), (3, 1e-4), (10, 1e-4), (10, 1e-2)])
def test_it_stops_at_the_tolerance(shape, deviation, tol):
    cost = deviation * torch.randn(shape, device="cuda")
    results, changes = zip(*islice(sinkhorn_passes(cost), 300), strict=True)
    last = next(number for number, change in enumerate(changes) if change <= tol)
    ops.sinkhorn_kernel(cost, tol)
    # Rounding may move the end by a pass.
    assert any(torch.allclose(cost.double(), r, rtol=2e-5, atol=1e-30) for r in results[max(last - 1, 0) : last + 2])


@pytest.mark.parametrize("rows", [2, 20_000])
def test_nan_stops_the_loop(rows):
    cost = torch.zeros(rows, 2, device="cuda")
    cost[0, 0] = 100
    assert ops.sinkhorn_kernel(cost, -1.0, max_iters=2**62).isnan().any()


@pytest.mark.parametrize("shape", [(0, 8), (8, 0)], ids=str)
def test_empty(shape):
    assert ops.sinkhorn_kernel(torch.empty(shape, device="cuda")).shape == shape


def test_a_backward_pass_through_the_write_raises():
    cost = 2 * torch.randn(8, 4, device="cuda", requires_grad=True)
    ops.sinkhorn_kernel(cost)
    with pytest.raises(RuntimeError, match="sinkhorn has no derivative"):
        cost.sum().backward()


def test_a_graph_replayed_with_new_costs():
    cost = torch.randn(4096, 8, device="cuda")
    graph, _ = capture(lambda: ops.sinkhorn_kernel(cost))
    new = 5 * torch.randn_like(cost)
    cost.copy_(new)
    graph.replay()
    assert torch.equal(cost, ops.sinkhorn_kernel(new))
