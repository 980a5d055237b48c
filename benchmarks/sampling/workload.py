"""The logits and settings that are timed, and the sampler in plain torch that they are timed against."""

from pathlib import Path
from typing import Any

import torch

Settings = dict[str, Any]

SETTINGS: dict[str, Settings] = {
    "greedy": {"temperature": 0.0},
    "no filter": {},
    "min-p 0.05": {"min_p": 0.05},
    "top-k 50, top-p 0.9": {"top_k": 50, "top_p": 0.9},
    "top-p 0.9": {"top_p": 0.9},
}
_DEFAULTS: Settings = {"temperature": 0.8, "top_k": 0, "top_p": 1.0, "min_p": 0.0}

_TEXT = (
    "The lighthouse keeper had not spoken to anyone in nine days. On the tenth, a small boat came out of the fog, and "
    "the woman in it asked whether he knew how to repair a radio. He said that he could try, and put the kettle on."
)


def per_row(names: list[str], rows: int, device: str) -> Settings:
    """Tensors in which the rows take the named settings in rotation, each with a seed of its own."""
    chosen = [_DEFAULTS | SETTINGS[names[row % len(names)]] for row in range(rows)]
    columns = {key: torch.tensor([each[key] for each in chosen], device=device) for key in _DEFAULTS}
    return columns | {"seed": torch.randint(2**40, (rows,), device=device)}


def zipf(rows: int, width: int, device: str) -> torch.Tensor:
    """Peaked rows, like a model's: the odds are a rank to a power between -1.2 and -1.8, at random places."""
    ranks = torch.empty(rows, width, device=device).uniform_(1, width)
    return ranks.log_().mul_(torch.empty(rows, 1, device=device).uniform_(-1.8, -1.2)).add_(20)


def flat(rows: int, width: int, device: str) -> torch.Tensor:
    """The hardest rows for top-p, whose nucleus is most of the vocabulary."""
    return torch.empty(rows, width, device=device).normal_(0, 0.1)


def model_logits(model: str, cache: Path) -> torch.Tensor:
    """A Hugging Face model's logits at each token of a short text. They are read from ``cache`` if it exists."""
    if not cache.exists():
        from transformers import AutoModelForCausalLM, AutoTokenizer

        tokens = AutoTokenizer.from_pretrained(model)(_TEXT, return_tensors="pt").input_ids
        with torch.no_grad():
            logits = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)(tokens).logits[0]
        cache.parent.mkdir(parents=True, exist_ok=True)
        torch.save(logits.bfloat16(), cache)
    loaded: torch.Tensor = torch.load(cache)
    return loaded


def sample_by_sorting(
    logits: torch.Tensor, temperature: torch.Tensor, top_k: torch.Tensor, top_p: torch.Tensor, min_p: torch.Tensor
) -> torch.Tensor:
    """The usual way to give each row its own filters in torch."""
    ranked, order = logits.sort(descending=True)
    weights = ((ranked - ranked[:, :1]).float() / temperature.clamp(min=1e-5)[:, None]).exp_()
    beyond_k = torch.arange(logits.shape[1], device=logits.device) >= top_k.where(top_k > 0, logits.shape[1])[:, None]
    weights.masked_fill_(beyond_k | (weights < min_p[:, None]), 0)
    sums = weights.cumsum(1)
    weights.masked_fill_(sums - weights >= top_p[:, None] * sums[:, -1:], 0)
    return order.gather(1, weights.div_(torch.empty_like(weights).exponential_()).argmax(1, keepdim=True))[:, 0]
