"""Times grouped_gemm against torch._grouped_mm, and its permutations against a copy. Needs 35 GB of GPU memory.

python -m benchmarks.grouped_gemm [--rounds N] [--csv FOLDER]
"""

import argparse
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch

from benchmarks.common.report import markdown_table, write_csv
from benchmarks.common.timing import Call, GraphTimer, copy_bandwidth
from benchmarks.grouped_gemm.cases import DISTRIBUTIONS, SHAPES, group_sizes
from benchmarks.grouped_gemm.race import race
from grouped_gemm import _permute, backend, ops

Row = dict[str, float | str]
random_bfloat16 = partial(torch.randn, dtype=torch.bfloat16, device="cuda")


def time_gmm(timer: GraphTimer, rounds: int, experts: int, tokens: int, inputs: int, outputs: int) -> Iterator[Row]:
    a, b = random_bfloat16(tokens, inputs), random_bfloat16(experts, inputs, outputs)
    g = random_bfloat16(tokens, outputs)
    for distribution in DISTRIBUTIONS:
        sizes = group_sizes(distribution, experts, tokens).cuda()
        gmm = partial(backend.gmm, batch_sizes=sizes)
        rival = partial(torch._grouped_mm, offs=sizes.cumsum(0).int())
        torch.testing.assert_close(gmm(a, b), rival(a, b), rtol=2**-6, atol=2**-6)
        passes: dict[str, tuple[list[Call], list[Call]]] = {
            "forward": ([partial(gmm, a, b)], [partial(rival, a, b)]),
            "backward": (
                [partial(gmm, g, b, trans_b=True), partial(gmm, a, g, trans_a=True)],
                [partial(rival, g, b.mT), partial(rival, a.T, g)],
            ),
        }
        row: Row = {"E, M, I, O": f"{experts}, {tokens}, {inputs}, {outputs}", "groups": distribution}
        for name, calls in passes.items():
            ours, theirs = race(timer, rounds, *calls)
            row |= {name: ours, f"torch {name}": theirs, f"{name} speed-up": theirs / ours}
        yield row


def time_permutations(timer: GraphTimer, tokens: int = 16384, slots: int = 8, width: int = 7168) -> Iterator[Row]:
    x = random_bfloat16(tokens, width)
    probs, ids = torch.rand(tokens, 256, device="cuda").topk(slots)
    ids = ids.int()
    rows, row_id_map = ops.permute(x, ids)
    # The gradients are the calls that autograd makes.
    calls: dict[str, tuple[Call, int]] = {
        "permute": (lambda: ops.permute(x, ids), x.nbytes + rows.nbytes),
        "permute, backward": (
            lambda: _permute.unpermute(rows, row_id_map, None, tokens, slots),
            x.nbytes + rows.nbytes,
        ),
        "unpermute": (lambda: ops.unpermute(rows, row_id_map, probs), x.nbytes + rows.nbytes),
        "unpermute, backward": (
            lambda: _permute._gradients(x, row_id_map, probs, slots, len(rows), True, rows),
            x.nbytes + 2 * rows.nbytes,
        ),
    }
    # In a graph a plain copy can be slower than a kernel that moves the same bytes, so the faster sets the bar.
    spare = torch.empty_like(rows)
    copy = max(copy_bandwidth(timer), 2 * rows.nbytes / timer([lambda: torch.neg(rows, out=spare)]) / 1e3)
    yield {"operator": "copy", "time": 2 * rows.nbytes / copy / 1e3, "GB/s": copy, "% of a copy": 100.0}
    for name, (call, size) in calls.items():
        time = timer([call])
        yield {"operator": name, "time": time, "GB/s": size / time / 1e3, "% of a copy": size / time / 10 / copy}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=4, help="turns of each side, of which the median is reported")
    parser.add_argument("--csv", type=Path, metavar="FOLDER", help="also write the tables there")
    options = parser.parse_args()
    torch.manual_seed(0)
    timer = GraphTimer()
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, bfloat16, microseconds\n")

    permutations = list(time_permutations(timer))
    print(markdown_table(permutations), end="\n\n", flush=True)
    products = [row for shape in SHAPES for row in time_gmm(timer, options.rounds, *shape)]
    print(markdown_table(products), end="\n\n")
    for name in ("forward speed-up", "backward speed-up"):
        print(f"{name}, geometric mean: {statistics.geometric_mean(float(row[name]) for row in products):.2f}")
    if options.csv:
        write_csv(options.csv / "permute.csv", permutations)
        write_csv(options.csv / "gmm.csv", products)


if __name__ == "__main__":
    main()
