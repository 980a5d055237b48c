"""Samples the next token for a batch of requests that each have their own settings, in one call."""

import argparse

import torch

import deep_select

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
torch.set_default_device(parser.parse_args().device)

logits = (3 * torch.randn(4, 50_257)).bfloat16()

# The requests are greedy, top-k with top-p, top-p alone, and min-p.
settings = {
    "temperature": torch.tensor([0.0, 0.8, 1.0, 1.2]),
    "top_k": torch.tensor([0, 50, 0, 0]),
    "top_p": torch.tensor([1.0, 0.9, 0.95, 1.0]),
    "min_p": torch.tensor([0.0, 0.0, 0.0, 0.05]),
}
seeds = torch.tensor([11, 22, 33, 44])

result = deep_select.sample(logits, **settings, seed=seeds, position=7, logprobs=3)
print("next tokens:", result.tokens.tolist())
print("their log-probabilities:", [round(logprob, 2) for logprob in result.logprob.tolist()])
print("the likeliest tokens:", result.top_tokens.tolist())
print("tokens kept:", deep_select.filter_logits(logits, **settings).isfinite().sum(-1).tolist())

assert result.tokens[0] == logits[0].argmax(), "a temperature of 0 is greedy"
alone = deep_select.sample(logits[2], top_p=0.95, seed=33, position=7)
assert alone == result.tokens[2], "a request draws the same token in any batch"
