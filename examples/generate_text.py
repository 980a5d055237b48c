"""Continues a prompt with a small Hugging Face model, under several sampling settings in one batch.

It needs the transformers package. The first run downloads the model, which has 270 MB.
"""

import argparse
import inspect
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import deep_select

# Each is a temperature, a top_k, a top_p and a min_p.
REQUESTS = {
    "greedy": (0.0, 0, 1.0, 0.0),
    "top-k 50, top-p 0.9": (0.8, 50, 0.9, 0.0),
    "top-p 0.95": (1.0, 0, 0.95, 0.0),
    "min-p 0.1": (1.3, 0, 1.0, 0.1),
}


@torch.no_grad()
def generate(model: Any, prompt: torch.Tensor, steps: int, seed: int) -> torch.Tensor:
    """Return ``[requests, steps]`` new tokens. Nothing in the loop needs a token on the host."""
    temperature, top_k, top_p, min_p = (
        torch.tensor(column, device=prompt.device) for column in zip(*REQUESTS.values(), strict=True)
    )
    tokens, cache, drawn = prompt.expand(len(REQUESTS), -1), None, []
    # Newer versions of transformers have renamed this argument and result.
    cache_name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
    for step in range(steps):
        output = model(tokens, use_cache=True, **{cache_name: cache})
        tokens = deep_select.sample(
            output.logits[:, -1],
            temperature=temperature,
            top_k=top_k,
            top_p=top_p,
            min_p=min_p,
            seed=seed,
            position=step,
        )[:, None]
        cache = getattr(output, cache_name)
        drawn.append(tokens)
    return torch.cat(drawn, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The oldest lighthouse on the coast")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name on the hub, or a folder")
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error(f"--steps must be at least 1, got {options.steps}")

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    dtype = torch.float32 if options.device == "cpu" else "auto"
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=dtype).to(options.device)
    prompt = tokenizer(options.prompt, return_tensors="pt").input_ids.to(options.device)
    for name, tokens in zip(REQUESTS, generate(model, prompt, options.steps, options.seed).tolist(), strict=True):
        length = tokens.index(tokenizer.eos_token_id) if tokenizer.eos_token_id in tokens else len(tokens)
        print(f"[{name}] {options.prompt}{tokenizer.decode(tokens[:length])}\n")


if __name__ == "__main__":
    main()
