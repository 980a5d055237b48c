"""A whole model, beside the dense model that transformers decodes from the same file."""

import argparse
import statistics
import time
from collections.abc import Iterator
from typing import Any

import torch

import gguf_ops
from benchmarks.common.report import Row

PROMPT_TOKENS, NEW_TOKENS, REPEATS = 8, 32, 3

# Logits are compared on prompts of these lengths, which take different routes through `linear`.
COMPARED_TOKENS = (1, 12, 48)


def _dense_twin(options: argparse.Namespace) -> Any:
    from transformers import AutoModelForCausalLM

    path = options.model
    return AutoModelForCausalLM.from_pretrained(path.parent, gguf_file=path.name, dtype=torch.float32)


def _prompt(model: Any, tokens: int) -> torch.Tensor:
    return (torch.arange(100, 100 + tokens, device=model.device) % model.config.vocab_size)[None]


@torch.no_grad()
def _logits(model: Any) -> torch.Tensor:
    return torch.cat([model(_prompt(model, tokens)).logits[0] for tokens in COMPARED_TOKENS]).float()


def _tokens_a_second(model: Any) -> float:
    prompt, start = _prompt(model, PROMPT_TOKENS), time.perf_counter()
    tokens = model.generate(
        prompt, min_new_tokens=NEW_TOKENS, max_new_tokens=NEW_TOKENS, do_sample=False, pad_token_id=0
    )
    tokens.cpu()  # waits for a GPU
    return NEW_TOKENS / (time.perf_counter() - start)


def model(options: argparse.Namespace) -> Iterator[Row]:
    """Generation and logits, beside the dense float32 model. It also needs transformers and accelerate."""
    dtypes = ["float32"] if options.device == "cpu" else ["float32", "float16", "bfloat16"]
    models = {"dense float32": _dense_twin(options).to(options.device)} | {
        f"packed, {dtype}": gguf_ops.load_model(options.model, dtype=getattr(torch, dtype), device=options.device)
        for dtype in dtypes
    }
    logits = {name: _logits(each) for name, each in models.items()}
    # The models take turns, so that a change in the machine's speed meets all of them.
    rounds = [{name: _tokens_a_second(each) for name, each in models.items()} for _ in range(REPEATS)]
    size = options.model.stat().st_size
    print(
        f"{options.device}, {torch.get_num_threads()} threads, torch {torch.__version__}, a file of {size / 1e6:.1f} MB"
    )
    for name, each in models.items():
        difference = (logits[name] - logits["dense float32"]).norm() / logits["dense float32"].norm()
        yield {
            "model": name,
            "MB": sum(tensor.nbytes for tensor in [*each.parameters(), *each.buffers()]) / 1e6,
            "tokens a second": statistics.median(speeds[name] for speeds in rounds),
            "relative difference of logits": f"{difference:.1e}",
        }
