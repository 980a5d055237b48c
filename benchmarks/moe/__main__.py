"""Times moe_ops against a copy and against torch.compile: python -m benchmarks.moe. Needs the wheel and a GPU."""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch

from benchmarks.common.report import Row, markdown_table, progress, write_csv
from benchmarks.common.timing import GraphTimer, copy_bandwidth
from benchmarks.moe.cases import CASES

# Each has inputs of its own, so the cache serves none of them.
CALLS_PER_GRAPH = 4


def bytes_in(value: Any) -> int:
    if isinstance(value, list | tuple):
        return sum(map(bytes_in, value))
    return 0 if value is None else value.nbytes


def measure(name: str, rows: int, width: int, timer: GraphTimer, copy_rate: float, with_rival: bool) -> Row:
    cases = [CASES[name](rows, width) for _ in range(CALLS_PER_GRAPH)]
    first = cases[0]
    moved = bytes_in(first.touched or first.inputs) + bytes_in(first.ours(*first.inputs))
    ours = timer([partial(case.ours, *case.inputs) for case in cases])
    row = {"operator": name, "H": width, "us": ours, "% of copy": 100 * moved / ours / 1e3 / copy_rate}
    if not with_rival:
        return row
    torch.compiler.reset()
    compiled = torch.compile(first.rival, fullgraph=True, dynamic=False)
    try:
        rival = timer([partial(compiled, *case.inputs) for case in cases])
    except RuntimeError as error:
        print(f"torch.compile failed on {name}: {error}", file=sys.stderr)
        return row
    return {**row, "torch.compile us": rival, "speed-up": rival / ours}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operators", nargs="+", choices=CASES, default=list(CASES), metavar="NAME")
    parser.add_argument("--rows", type=int, default=16384, help="a multiple of 1024")
    parser.add_argument("--widths", nargs="+", type=int, default=[2048, 7168], help="multiples of 128")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile, which takes minutes")
    parser.add_argument("--csv", type=Path, help="also write the table here")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("this needs a CUDA GPU")

    timer = GraphTimer()
    copy_rate = copy_bandwidth(timer)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}: a copy moves {copy_rate:.0f} GB/s")
    table = [
        measure(name, options.rows, width, timer, copy_rate, not options.no_compile)
        for name, width in progress([(name, width) for name in options.operators for width in options.widths])
    ]
    print(markdown_table(table))
    if options.csv:
        write_csv(options.csv, table)


if __name__ == "__main__":
    main()
