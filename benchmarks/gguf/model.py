"""A whole model on the CPU."""

import argparse
import statistics
import time
from collections.abc import Iterator
from typing import Any

import torch

import gguf_ops
from benchmarks.common.report import Row

PROMPT_TOKENS, NEW_TOKENS, REPEATS = 8, 32, 3


def _dense_twin(packed: Any, options: argparse.Namespace) -> Any:
    """The float32 model that transformers itself decodes from the file."""
    from transformers import AutoModelForCausalLM

    path = options.model
    return AutoModelForCausalLM.from_pretrained(path.parent, gguf_file=path.name, dtype=packed.dtype)


def _tokens_a_second(model: Any, prompt: torch.Tensor) -> float:
    start = time.perf_counter()
    model.generate(prompt, min_new_tokens=NEW_TOKENS, max_new_tokens=NEW_TOKENS, do_sample=False, pad_token_id=0)
    return NEW_TOKENS / (time.perf_counter() - start)


def model(options: argparse.Namespace) -> Iterator[Row]:
    """Generation on the CPU, beside the dense float32 model. It also needs transformers and accelerate."""
    packed = gguf_ops.load_model(options.model, progress=True)
    models = {"packed": packed, "dense float32": _dense_twin(packed, options)}
    prompt = torch.arange(100, 100 + PROMPT_TOKENS)[None]
    with torch.no_grad():
        logits = {name: each(prompt).logits for name, each in models.items()}
    # The models take turns, so that a change in the machine's speed meets both.
    rounds = [{name: _tokens_a_second(each, prompt) for name, each in models.items()} for _ in range(REPEATS)]
    size = options.model.stat().st_size
    print(f"{torch.get_num_threads()} threads, torch {torch.__version__}, a file of {size / 1e6:.1f} MB")
    for name, each in models.items():
        difference = (logits[name] - logits["dense float32"]).norm() / logits["dense float32"].norm()
        yield {
            "model": name,
            "MB": sum(tensor.nbytes for tensor in [*each.parameters(), *each.buffers()]) / 1e6,
            "tokens a second": statistics.median(speeds[name] for speeds in rounds),
            "relative difference of logits": f"{difference:.1e}",
        }
