"""Frequencies of tokens, the meaning of seeds, and that a row's result depends on nothing but the row."""

import math

import pytest
import torch

import deep_select
from tests.python.sampling.batches import mixed_batch
from tests.python.sampling.reference import Reference
from tests.support.gpu import capture, delay_stream, on_both_devices, requires_gpu
from tests.support.memory import bits


@on_both_devices
@pytest.mark.parametrize("varied", ["seed", "position"])
@pytest.mark.parametrize("settings", [{}, {"top_k": 12}, {"top_p": 0.8}, {"min_p": 0.1}], ids=str)
def test_frequencies(device, varied, settings):
    draws, temperature = 40_000, 1.3
    row = torch.randn(50).to(device)
    reference = Reference(row[None], temperature=temperature, **settings)
    assert reference.shortest == reference.longest
    kept = reference.place[0] < reference.shortest
    expected = draws * (row[kept].double() / temperature).softmax(0)

    noise = {"seed": 7, "position": 0} | {"seed": torch.full((draws,), 7, device=device)}
    noise[varied] = torch.arange(draws, device=device)
    tokens = deep_select.sample(row.expand(draws, -1), temperature=temperature, **noise, **settings)
    counts = tokens.bincount(minlength=len(row))
    assert counts[~kept].sum() == 0
    chi_square = ((counts[kept] - expected) ** 2 / expected).sum().cpu()
    p_value = torch.special.gammaincc(torch.tensor((len(expected) - 1) / 2, dtype=torch.float64), chi_square / 2)
    assert 1e-4 < p_value < 1 - 1e-4


@on_both_devices
def test_a_number_as_seed_counts_up_by_row(device):
    logits = torch.zeros(2, 3, 1000, device=device)
    for seed in (5, -2, 2**32 - 3, 2**63 - 2, 2**64 - 2, type("Seed", (int,), {})(2**63)):
        signed = [(seed + row + 2**63) % 2**64 - 2**63 for row in range(6)]
        expected = deep_select.sample(logits, seed=torch.tensor(signed, device=device).view(2, 3))
        assert torch.equal(deep_select.sample(logits, seed=seed), expected)
    narrow = torch.arange(-2, 4, dtype=torch.int32, device=device).view(2, 3)
    assert torch.equal(deep_select.sample(logits, seed=narrow), deep_select.sample(logits, seed=-2))


@on_both_devices
def test_without_a_seed_the_generator_decides(device):
    logits = torch.zeros(16, 1000, device=device)
    runs = []
    for _ in range(2):
        torch.manual_seed(11)
        runs.append(torch.stack([deep_select.sample(logits) for _ in range(2)]))
    assert torch.equal(*runs)
    assert runs[0].unique().numel() > 24


@requires_gpu
def test_each_replay_of_a_graph_draws_anew_and_reads_its_settings():
    logits, top_k = torch.zeros(16, 40_000, device="cuda"), torch.zeros(16, dtype=torch.int32, device="cuda")
    graph, tokens = capture(lambda: deep_select.sample(logits, top_k=top_k))
    graph.replay()
    first = tokens.clone()
    graph.replay()
    assert (first != tokens).sum() > 12
    top_k.fill_(3)
    graph.replay()
    assert tokens.max() < 3


@requires_gpu
def test_it_runs_on_the_current_stream_after_the_kernel_before_it():
    logits, temperature = torch.zeros(4, 40_000, device="cuda"), torch.ones(4, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        delay_stream()
        logits[:, 77] = 1
        temperature.zero_()
        assert deep_select.sample(logits, temperature=temperature, seed=0).tolist() == [77] * 4


def results(logits, **settings):
    drawn = deep_select.sample(logits, logprobs=3, **settings)
    del settings["seed"]
    return [bits(result) for result in (*drawn, deep_select.filter_logits(logits, **settings))]


@on_both_devices
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_a_row_gives_the_same_bits_in_any_batch_and_slot(device, dtype):
    """On a GPU these batch sizes reach every size and number of teams. The odd width varies the slots' alignment."""
    on_gpu = device == "cuda"
    kinds = ["zipf", "normal", "flat", "few_values", "peak_in_one_place", "half_masked"]
    logits, settings = mixed_batch(kinds * (2 if on_gpu else 1), 140_001 if on_gpu else 1001, dtype, device)
    settings["seed"] = torch.arange(len(logits), device=device)
    expected = results(logits, **settings)
    for size in (1, 3, 7, 15, 30, 60, 120):
        for rows in torch.randperm(len(logits), device=device).split(size)[: math.ceil(120 / size)]:
            got = results(logits[rows], **{name: column[rows] for name, column in settings.items()})
            for mine, theirs in zip(got, expected, strict=True):
                assert torch.equal(mine, theirs[rows]), f"in a batch of {size}"
