"""Times the layer of experts against transformers' grouped_mm experts, and the FP8 weight gradient against bfloat16.

python -m benchmarks.moe_layer [--tables NAME ...] [--rounds N] [--csv FOLDER]

It needs 30 GB of GPU memory, and transformers for every table but weight_gradient.
"""

import argparse
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from benchmarks.common.report import markdown_table, write_csv
from benchmarks.common.timing import Call, GraphTimer
from benchmarks.grouped_gemm.race import race
from benchmarks.moe_layer.cases import BLOCK, MODELS, ROUTINGS, Model, random_bfloat16, random_fp8, route
from grouped_gemm import backend, moe, ops

Row = dict[str, float | int | str]
Race = Callable[..., list[float]]

FORWARD_TOKENS = (1, 16, 256, 4096)
TRAINING_TOKENS = (4096, 16384)


def rival_experts(model: Model) -> Any:
    from transformers import MixtralConfig
    from transformers.models.mixtral.modeling_mixtral import MixtralExperts

    config = MixtralConfig(
        hidden_size=model.width,
        intermediate_size=model.inner,
        num_local_experts=model.experts,
        experts_implementation="grouped_mm",
    )
    with torch.device("meta"):
        experts = MixtralExperts(config)
    experts.load_state_dict({name: random_bfloat16(*x.shape) for name, x in experts.state_dict().items()}, assign=True)
    return experts


def tokens_of(model: Model, count: int) -> Tensor:
    return torch.randn(count, model.width, dtype=torch.bfloat16, device="cuda")


def forward(times: Race, model: Model) -> Iterator[Row]:
    rival = rival_experts(model).requires_grad_(False)
    (up, up_scales), (down, down_scales) = (random_fp8(*x.shape, block_rows=BLOCK) for x in rival.parameters())
    for routing, tokens in product(ROUTINGS, FORWARD_TOKENS):
        inputs = tokens_of(model, tokens), *route(model, routing, tokens)
        ours, theirs = partial(moe, *inputs, rival.gate_up_proj, rival.down_proj), partial(rival, *inputs)
        torch.testing.assert_close(ours(), theirs(), rtol=2**-5, atol=2**-5)
        in_fp8 = partial(moe, *inputs, up, down, up_scales=up_scales, down_scales=down_scales)
        fp8, bfloat16, other = times([in_fp8], [ours], [theirs])
        row: Row = {"routing": routing, "tokens": tokens, "FP8": fp8, "bfloat16": bfloat16}
        yield row | {"transformers": other, "speed-up": other / bfloat16}


def training_step(layer: Callable[[], Tensor], leaves: list[Tensor], upstream: Tensor) -> None:
    torch.autograd.grad(layer(), leaves, upstream)


def peak_gigabytes(call: Call) -> float:
    """The most that a call allocates, its results included."""
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    call()
    return (torch.cuda.max_memory_allocated() - before) / 1e9


def training(times: Race, model: Model) -> Iterator[Row]:
    rival = rival_experts(model)
    for routing, tokens in product(ROUTINGS, TRAINING_TOKENS):
        x, (ids, probs) = tokens_of(model, tokens), route(model, routing, tokens)
        leaves = [x.requires_grad_(), probs.requires_grad_(), *rival.parameters()]
        layers = partial(moe, x, ids, probs, rival.gate_up_proj, rival.down_proj), partial(rival, x, ids, probs)
        steps = [partial(training_step, layer, leaves, torch.randn_like(x)) for layer in layers]
        ours, other = times([steps[0]], [steps[1]])
        row: Row = {"routing": routing, "tokens": tokens, "ours": ours, "transformers": other, "speed-up": other / ours}
        yield row | {"our GB": peak_gigabytes(steps[0]), "their GB": peak_gigabytes(steps[1])}


def along_tokens(width: int, counts: list[int]) -> tuple[list[Tensor], list[Tensor]]:
    """An operand of gmm_fp8_wgrad, for which each expert's tokens are padded to whole blocks."""
    pieces = [random_fp8(width, -(-count // BLOCK) * BLOCK or BLOCK, block_rows=1) for count in counts]
    return [codes for codes, _ in pieces], [scales.T.contiguous() for _, scales in pieces]


def weight_gradient(times: Race, model: Model) -> Iterator[Row]:
    shapes = {"up": (2 * model.inner, model.width), "down": (model.width, model.inner)}
    tokens = TRAINING_TOKENS[-1]
    for routing, (name, widths) in product(ROUTINGS, shapes.items()):
        counts = route(model, routing, tokens)[0].flatten().bincount(minlength=model.experts)
        lists = [each for width in widths for each in along_tokens(width, counts.tolist())]
        a, b = (random_bfloat16(tokens * model.top_k, width) for width in widths)
        fp8, bfloat16 = times([partial(ops.gmm_fp8_wgrad, *lists)], [partial(backend.gmm, a, b, counts, trans_a=True)])
        yield {"routing": routing, "weights": name, "FP8": fp8, "bfloat16": bfloat16, "speed-up": bfloat16 / fp8}


TABLES = {table.__name__: table for table in (forward, training, weight_gradient)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--rounds", type=int, default=2, help="turns of each side, of which the median is reported")
    parser.add_argument("--csv", type=Path, metavar="FOLDER", help="also write the tables there")
    options = parser.parse_args()
    torch.manual_seed(0)
    times = partial(race, GraphTimer(), options.rounds)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, microseconds")
    for table in options.tables:
        rows = [{"model": name, **row} for name, model in MODELS.items() for row in TABLES[table](times, model)]
        print(f"\n{table}\n\n{markdown_table(rows)}\n")
        for routing in ROUTINGS:
            mean = statistics.geometric_mean(float(row["speed-up"]) for row in rows if row["routing"] == routing)
            print(f"speed-up with {routing} routing, geometric mean: {mean:.2f}", flush=True)
        if options.csv:
            write_csv(options.csv / f"{table}.csv", rows)


if __name__ == "__main__":
    main()
