"""Kept sets, tokens and log-probabilities against the float64 reference."""

import math

import pytest
import torch

import deep_select
from tests.python.sampling.batches import ROWS, mixed_batch
from tests.python.sampling.reference import Reference, murmur3
from tests.support.gpu import on_both_devices, require_gpu_memory, requires_gpu
from tests.support.memory import guarded_allocations

DTYPES = (torch.float32, torch.bfloat16, torch.float16)


def check(logits, count, **settings):
    reference = Reference(logits, **settings)
    seed = torch.randint(-(2**62), 2**62, logits.shape[:1], device=logits.device)
    position = torch.randint(2**40, logits.shape[:1], device=logits.device)
    with guarded_allocations():
        tokens = deep_select.sample(logits, seed=seed, position=position, **settings)
        result = deep_select.sample(logits, seed=seed, position=position, logprobs=count, **settings)
        filtered = deep_select.filter_logits(logits, **settings)
    reference.check_filtered(filtered)
    reference.check_tokens(tokens, seed, position)
    reference.check_logprobs(result, count)
    assert torch.equal(result.tokens, tokens)
    # The tolerance does not let the two functions disagree with each other.
    again = deep_select.sample(filtered, temperature=settings.get("temperature", 1.0), seed=seed, position=position)
    assert torch.equal(again, tokens)


@on_both_devices
@pytest.mark.parametrize("kind", ROWS)
def test_every_kind_of_row_under_every_setting(device, kind):
    for dtype, width, joint, count in zip(DTYPES, (9001, 6100, 333), (False, True, False), (5, 40, 333), strict=True):
        logits, settings = mixed_batch([kind], width, dtype, device)
        check(logits, count, joint=joint, **settings)


@requires_gpu
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(("width", "count"), [(32_000, 0), (50_257, 20), (128_256, 5), (151_936, 1), (300_001, 4500)])
def test_vocabularies(dtype, width, count):
    for number, kind in enumerate(ROWS):
        logits, settings = mixed_batch([kind], width, dtype, "cuda")
        check(logits, count, joint=number % 2 == count % 2, **settings)


# The shortlist of top-k yields the top tokens if it is sure to hold them, and these settings lie on both sides of that.
# With 9 rows, each has a cluster and no second team; with 144, each has one block.
@requires_gpu
@pytest.mark.parametrize("count", [1, 5, 32, 512, 513])
@pytest.mark.parametrize(("dtype", "width", "copies"), [(torch.bfloat16, 70_001, 1), (torch.float32, 16_384, 16)])
def test_top_tokens_beside_a_filter(count, dtype, width, copies):
    top_k = torch.tensor([count - 1, count, count + 1, 512, 513, 50, 0, 0, 0] * copies, device="cuda")
    min_p = torch.tensor([0, 0, 0, 0, 0, 0.5, 1, 0.05, 1e-4] * copies, device="cuda")
    for make in ROWS.values():
        with torch.device("cuda"):
            logits = make((len(top_k), width)).to(dtype)
        check(logits, count, top_k=top_k, min_p=min_p)


@on_both_devices
@pytest.mark.parametrize("width", [1, 2, 7, 8, 63, 65, 511, 512, 513, 1024, 1025])
def test_widths_around_those_of_vectors_and_tiles(device, width):
    for dtype in DTYPES[:2]:
        logits, settings = mixed_batch(["normal", "half_masked", "nan"], width, dtype, device)
        check(logits, min(width, 3), **settings)


@on_both_devices
def test_a_nucleus_of_more_than_100000_tokens_is_exact(device):
    logits = 0.1 * torch.randn(2, 270_000, device=device)
    assert Reference(logits, top_p=0.95).shortest.min() > 100_000
    check(logits, 5, top_p=0.95)


@on_both_devices
def test_draws_at_the_end_of_a_wide_nucleus(device):
    """With this many seeds, many winners lie just before or just after the last kept token."""
    row = torch.zeros(5000, device=device)
    row[::100] = 1
    logits = row.expand(200, -1)
    for settings in ({"top_p": 0.05}, {"top_k": 60}):
        check(logits, 0, **settings)


@on_both_devices
@pytest.mark.parametrize("dtype", DTYPES[:2], ids=str)
def test_a_nucleus_that_ends_at_the_unfiltered_winner(device, dtype):
    """A quick sum cannot tell whether such a winner is kept. The draw must still agree with filter_logits."""
    logits = torch.randn(30, 20_000, device=device).to(dtype)
    winners = deep_select.sample(logits, seed=9)
    reference = Reference(logits)
    shares = reference.scaled.softmax(1)
    before = (shares.cumsum(1) - shares).gather(1, reference.place.gather(1, winners[:, None]))[:, 0]
    kept_winners = 0
    for shift in (-2e-5, -1e-6, 0, 1e-6, 2e-5):
        top_p = (before + shift).clamp(0, 1).float()
        tokens = deep_select.sample(logits, top_p=top_p, seed=9)
        Reference(logits, top_p=top_p).check_tokens(tokens, 9)
        assert torch.equal(tokens, deep_select.sample(deep_select.filter_logits(logits, top_p=top_p), seed=9))
        kept_winners += int((tokens == winners)[top_p > 0.6].sum())
    assert 0 < kept_winners < 5 * (before > 0.6).sum()


@on_both_devices
def test_known_kept_sets(device):
    logits = torch.tensor([0.1, 0.4, 0.2, 0.2, 0.1], device=device).log()

    def kept(**settings):
        return deep_select.filter_logits(logits, **settings).isfinite().nonzero().flatten().tolist()

    assert kept() == kept(top_k=5) == kept(top_k=-1) == kept(top_k=2**40) == [0, 1, 2, 3, 4]
    assert kept(top_k=2) == kept(top_p=0.5) == [1, 2]
    assert kept(top_k=4) == kept(top_p=0.85) == [0, 1, 2, 3]
    assert kept(min_p=0.4) == [1, 2, 3]
    assert kept(min_p=0.4, temperature=0.5) == kept(top_p=0) == kept(min_p=1) == kept(temperature=9e-6) == [1]
    assert kept(top_k=3, top_p=0.7) == [1, 2]
    assert kept(top_k=3, top_p=0.7, joint=True) == [1, 2, 3]
    assert kept(temperature=1e-5) == kept(temperature=math.inf, min_p=0.9) == [0, 1, 2, 3, 4]


@on_both_devices
def test_a_share_that_is_reached_exactly_keeps_no_further_token(device):
    for width in (8, 40_000):
        filtered = deep_select.filter_logits(torch.zeros(width, device=device), top_p=0.25)
        assert torch.equal(filtered.isfinite().cpu(), torch.arange(width) < width // 4)


@on_both_devices
def test_settings_in_tensors_are_clamped(device):
    logits = torch.randn(4, 300, device=device)
    odd = torch.tensor([math.nan, -3.0, 7.0, math.inf], device=device)
    meanings = {"temperature": [1.0, 0.0, 7.0, math.inf], "top_p": [1.0, 0.0, 1.0, 1.0], "min_p": [0.0, 0.0, 1.0, 1.0]}
    for name, values in meanings.items():
        others = {"top_p": 0.7} if name == "temperature" else {}
        expected = [
            deep_select.filter_logits(row, **{name: x}, **others) for row, x in zip(logits, values, strict=True)
        ]
        assert torch.equal(deep_select.filter_logits(logits, **{name: odd}, **others), torch.stack(expected))


@on_both_devices
def test_logits_at_the_ends_of_float32(device):
    largest = torch.finfo(torch.float32).max
    logits = torch.full((64, 3000), -largest, device=device)
    logits[32:, 5:9] = largest
    # Scaled by the temperature, these overflow to the same infinity as their neighbours, but must still lose.
    logits[32:, 9:2000:7] = largest / 2
    for settings in ({}, {"top_p": 0.5}, {"top_k": 3}, {"min_p": 0.1}):
        tokens = deep_select.sample(logits, temperature=0.01, seed=3, **settings)
        Reference(logits, temperature=0.01, **settings).check_tokens(tokens, 3)


@requires_gpu
def test_many_rows():
    check(torch.randn(70_000, 40, device="cuda"), 2, top_k=10, top_p=0.8)


@requires_gpu
def test_a_very_wide_row():
    logits = torch.randn(1, 20_000_001, device="cuda")
    check(logits, 3, top_p=0.6)
    check(logits, 3, top_p=0.6, min_p=1e-4)


@requires_gpu
def test_more_than_2_to_the_31_logits():
    require_gpu_memory(6)
    logits = torch.zeros(8200, 2**18, dtype=torch.bfloat16, device="cuda")
    peaks = torch.randint(2**18, (len(logits), 1), device="cuda")
    logits.scatter_(1, peaks, 50.0)
    assert torch.equal(deep_select.sample(logits, top_p=0.5), peaks[:, 0])
    deep_select.filter_logits(logits, top_k=1, out=logits)
    assert torch.equal(logits[-4:].isfinite().nonzero()[:, 1], peaks[-4:, 0])


def test_the_references_hash_is_murmur3():
    # These are published test vectors: four zero bytes, four bytes 0xFF, and the bytes 21 43 65 87.
    assert murmur3(torch.tensor([0, 0xFFFFFFFF, 0x87654321])).tolist() == [0x2362F9DE, 0x76293B50, 0xF55B516B]


def test_the_reference_refuses_wrong_results():
    logits = torch.randn(8, 100)
    reference = Reference(logits, top_k=10)
    with pytest.raises(AssertionError, match="wrong number"):
        reference.check_filtered(deep_select.filter_logits(logits, top_k=11))
    with pytest.raises(AssertionError, match="not a prefix"):
        reference.check_filtered(deep_select.filter_logits(-logits, top_k=10))
    with pytest.raises(AssertionError, match="dropped token"):
        reference.check_tokens(logits.argmin(1), 0)
    with pytest.raises(AssertionError, match="scores more"):
        reference.check_tokens(deep_select.sample(logits, top_k=10, seed=50), 0)
