"""torch.compile and fake tensors."""

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch._subclasses import FakeTensorMode

import deep_select
from tests.support.gpu import on_both_devices, requires_gpu


@pytest.fixture(autouse=True)
def _forget_compiled_code():
    torch.compiler.reset()


@on_both_devices
def test_one_graph_serves_every_batch_width_and_step(device):
    def step(logits, top_p, position):
        drawn = deep_select.sample(logits, top_k=20, top_p=top_p, seed=4, position=position, logprobs=2)
        return *drawn, drawn.tokens + 1, deep_select.filter_logits(logits, top_p=top_p)

    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(step, backend=counter, fullgraph=True, dynamic=True)
    compiles = set()
    for rows, width, position in ((3, 100, 5), (6, 333, 6), (9, 70, 7)):
        arguments = torch.randn(rows, width, device=device), torch.rand(rows, device=device), position
        assert all(map(torch.equal, compiled(*arguments), step(*arguments)))
        compiles.add(counter.frame_count)
    assert len(compiles) == 1, "only the first call may compile"


@on_both_devices
def test_filtering_in_place(device):
    logits = torch.randn(3, 100, device=device)
    expected = deep_select.filter_logits(logits, top_k=5)
    torch.compile(lambda x: deep_select.filter_logits(x, top_k=5, out=x), backend="aot_eager", fullgraph=True)(logits)
    assert torch.equal(logits, expected)


@pytest.mark.parametrize(
    ("device", "options"),
    [("cpu", {"backend": "aot_eager"}), pytest.param("cuda", {"mode": "reduce-overhead"}, marks=requires_gpu)],
)
def test_every_call_without_a_seed_draws_anew(device, options):
    twice = torch.compile(
        lambda x: torch.stack([deep_select.sample(x), deep_select.sample(x)]), fullgraph=True, **options
    )
    logits = torch.zeros(8, 100_000, device=device)
    assert torch.stack([twice(logits).clone() for _ in range(4)]).unique().numel() > 60


def test_fake_tensors_get_shapes_and_refusals():
    with FakeTensorMode():
        logits = torch.empty(2, 3, 50)
        assert [x.shape for x in deep_select.sample(logits, logprobs=4)] == [(2, 3), (2, 3), (2, 3, 4), (2, 3, 4)]
        with pytest.raises(ValueError, match="top_p must be between 0 and 1"):
            deep_select.filter_logits(logits, top_p=2.0)
