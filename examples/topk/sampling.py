"""Top-k and top-p sampling from logits, with an unpadded vocabulary."""

import argparse

import torch

import deep_select


def sample(logits: torch.Tensor, k: int, top_p: float, temperature: float) -> torch.Tensor:
    # Ties go to the lowest token, so tensor-parallel ranks that hold the same logits get the same candidates.
    values, tokens = deep_select.topk(logits, k, sorted=True)
    probabilities = (values / temperature).softmax(-1)
    beyond_top_p = probabilities.cumsum(-1) - probabilities >= top_p
    choice = torch.multinomial(probabilities.masked_fill(beyond_top_p, 0), 1)
    return tokens.gather(-1, choice).squeeze(-1)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
logits = 3 * torch.randn(4, 50_257, device=parser.parse_args().device)

print("next tokens:", sample(logits, k=50, top_p=0.9, temperature=0.8).tolist())
assert torch.equal(sample(logits, k=50, top_p=1e-6, temperature=1.0), logits.argmax(-1)), "a tiny top_p is greedy"
