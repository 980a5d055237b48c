"""The text example on a tiny model with random weights, and the benchmark's own sampler."""

import pytest
import torch

import deep_select
from benchmarks.sampling import workload


def test_generation_repeats_and_its_greedy_row_is_that_of_transformers():
    transformers = pytest.importorskip("transformers")
    from examples.generate_text import generate

    config = transformers.GPT2Config(vocab_size=500, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=None)
    model, prompt = transformers.GPT2LMHeadModel(config).eval(), torch.tensor([[5, 17, 300]])
    tokens = generate(model, prompt, 8, seed=1)
    assert torch.equal(tokens[0], model.generate(prompt, do_sample=False, max_new_tokens=8)[0, 3:])
    assert torch.equal(tokens, generate(model, prompt, 8, seed=1))
    assert not torch.equal(tokens[1:], generate(model, prompt, 8, seed=2)[1:])


def test_the_benchmarks_torch_sampler_draws_only_kept_tokens():
    logits, settings = workload.zipf(200, 500, "cpu"), workload.per_row(list(workload.SETTINGS), 200, "cpu")
    del settings["seed"]
    tokens = workload.sample_by_sorting(logits, **settings)
    assert deep_select.filter_logits(logits, **settings).gather(1, tokens[:, None]).isfinite().all()
    assert (tokens != logits.argmax(1)).any()
