"""The products on the GPU."""

import argparse
from collections.abc import Iterator
from functools import partial

import torch

import gguf_ops
from benchmarks.common.report import Row
from benchmarks.common.timing import GraphTimer, calls_per_graph
from benchmarks.gguf.blocks import TYPES, finite_blocks


def _copies(tensor: torch.Tensor) -> list[torch.Tensor]:
    return [tensor.clone() for _ in range(calls_per_graph(tensor.nbytes))]


def linear(options: argparse.Namespace) -> Iterator[Row]:
    """linear on the GPU, in microseconds for each number of tokens, below a dense product."""
    (outputs, inputs), dtype, timer = options.shape, getattr(torch, options.dtype), GraphTimer()
    xs = {str(tokens): torch.randn(tokens, inputs, dtype=dtype, device="cuda") for tokens in options.tokens}
    dense = _copies(torch.randn(outputs, inputs, dtype=dtype, device="cuda"))
    times = {tokens: timer([partial(torch.nn.functional.linear, x, w) for w in dense]) for tokens, x in xs.items()}
    yield {"type": "dense", "MB": dense[0].nbytes / 1e6, **times}
    for name in options.types:
        packed, qtype = _copies(finite_blocks(name, outputs, inputs)), TYPES[name].id
        times = {tokens: timer([partial(gguf_ops.linear, x, w, qtype) for w in packed]) for tokens, x in xs.items()}
        yield {"type": name, "MB": packed[0].nbytes / 1e6, **times}


def experts(options: argparse.Namespace) -> Iterator[Row]:
    """linear_experts on the GPU, in microseconds: each token takes 8 of 128 experts of 768 x 2048."""
    count, choices, outputs, inputs = 128, 8, 768, 2048
    dtype, timer = getattr(torch, options.dtype), GraphTimer()
    for name in options.types:
        packed = _copies(finite_blocks(name, count * outputs, inputs).unflatten(0, (count, outputs)))
        times = {}
        for tokens in options.tokens:
            x = torch.randn(tokens, inputs, dtype=dtype, device="cuda")
            ids = torch.rand(tokens, count, device="cuda").topk(choices).indices
            times[str(tokens)] = timer([partial(gguf_ops.linear_experts, x, w, TYPES[name].id, ids) for w in packed])
        yield {"type": name, **times}
