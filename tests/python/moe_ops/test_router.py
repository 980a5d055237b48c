import pytest
import torch

import moe_ops
from tests.python.moe_ops import reference
from tests.python.moe_ops.helpers import assert_same, each_float, each_layout, generator, guarded, normal, route
from tests.support.gpu import requires_gpu

pytestmark = requires_gpu

each_int = pytest.mark.parametrize("id_dtype", [torch.int32, torch.int64], ids=str)


def test_router_metadata_example():
    ids, cumsum = torch.tensor([[2, -1], [0, 2], [-1, 1]], device="cuda"), torch.tensor([1, 2, 4], device="cuda")
    actual = [tensor.tolist() for tensor in moe_ops.router_metadata(ids, cumsum, 2)]
    assert actual == [[0, 1, 2, 4], [1, 2, 0, 1], [1, 3, 0, 2], [2, 0, 3, 1], [0, 1, 3, 4]]


@each_int
@pytest.mark.parametrize(
    ("tokens", "slots", "experts", "unused"),
    [(0, 2, 4, 0), (5, 0, 4, 0), (9, 2, 4, 1), (513, 1, 3, 0), (1000, 8, 300, 0.5), (70001, 4, 8, 0.2)],
)
def test_router_metadata(id_dtype, tokens, slots, experts, unused):
    ids, counts = route(tokens, slots, experts, unused)
    ids[::2] = torch.where(ids[::2] < 0, -5, ids[::2])
    ids, cumsum = ids.to(id_dtype), torch.tensor(counts, device="cuda").cumsum(0).to(id_dtype)
    assert_same(guarded(moe_ops.router_metadata, ids, cumsum, slots), reference.router_metadata(ids, cumsum))


@each_int
@pytest.mark.parametrize("shape", [(0,), (), (77, 3), (300000,)])
@pytest.mark.parametrize("experts", [0, 1, 7, 256, 200001])
def test_count_cumsum_ignores_ids_out_of_range(id_dtype, shape, experts):
    x = torch.randint(-2, experts + 2, shape, generator=generator(experts)).to(id_dtype)
    counts = x[(x >= 0) & (x < experts)].bincount(minlength=experts).int()
    assert_same(guarded(moe_ops.count_cumsum, x.cuda(), experts, True), (counts, counts.cumsum(0).int()))
    assert_same(guarded(moe_ops.count_cumsum, x.cuda(), experts, False), (counts, counts[:0]))


def test_count_cumsum_does_not_truncate_wide_ids():
    assert moe_ops.count_cumsum(torch.tensor([2**32, 1], device="cuda"), 2)[0].tolist() == [0, 1]


@each_float
@pytest.mark.parametrize("shape", [(0, 4), (1,), (77, 3), (40000, 8)])
def test_filter_scores_and_its_gradient(dtype, shape):
    ids = torch.randint(-2, 3, shape, generator=generator(*shape)).cuda()
    probs = normal(*shape, dtype=dtype, device="cuda")
    assert_same(guarded(moe_ops.filter_scores, probs, ids), probs[ids != -1])

    g = normal(int((ids != -1).sum()), dtype=dtype, device="cuda", seed=1)
    expected = torch.zeros_like(probs).masked_scatter(ids != -1, g)
    assert_same(guarded(moe_ops.filter_scores_grad, ids, g), expected)
    moe_ops.filter_scores(probs.requires_grad_(), ids).backward(g)
    assert_same(probs.grad, expected)


def test_filter_scores_grad_reads_no_further_than_g():
    ids, g = torch.tensor([0, -1, 0, 0], device="cuda"), torch.tensor([5.0, 6.0, 7.0], device="cuda")
    assert guarded(moe_ops.filter_scores_grad, ids, g[:2]).tolist() == [5, 0, 6, 0]


@each_layout
def test_any_layout(layout):
    ids, counts = route(50, 3, 8)
    probs, cumsum = normal(50, 3, device="cuda"), torch.tensor(counts, device="cuda").cumsum(0)
    assert moe_ops.count_cumsum(layout(ids), 8)[0].tolist() == counts
    assert_same(moe_ops.router_metadata(layout(ids), layout(cumsum), 3), reference.router_metadata(ids, cumsum))
    assert_same(moe_ops.filter_scores(layout(probs), layout(ids)), probs[ids != -1])
    assert_same(moe_ops.filter_scores_grad(layout(ids), layout(probs[ids != -1])), probs.where(ids != -1, 0))
