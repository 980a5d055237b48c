"""Times every variant in the installed wheel over a grid of shapes, and prints the best for this GPU.

Build the wheel with --config=sweep to include the candidate tunings. Run: python -m benchmarks.topk.sweep
"""

import argparse
import collections
import dataclasses
import itertools
import re
import statistics
from pathlib import Path

import torch

from benchmarks.common.report import markdown_table, progress, write_csv
from benchmarks.common.timing import GraphTimer
from benchmarks.topk.lone_timer import LoneTimer
from benchmarks.topk.workload import DISTRIBUTIONS, Case, Workload
from deep_select import _variants

Times = dict[str, float]  # by variant, the planner's choice first


def planned(case: Case, variant: str | None = None) -> str | None:
    """The planner's choice; or ``variant`` if that can serve the case."""
    is_sorted = case.mode == "sorted"
    plan = _variants.plan(
        _variants.gpu(),
        case.dtype,
        case.rows,
        case.width,
        case.k,
        order="value" if is_sorted else "any",
        ragged=case.mode == "ragged",
        values=is_sorted,
        variant=variant,
    )
    return plan.variant if plan else None


def one_call(work: Workload) -> float:
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    work.ours(work.inputs[0])
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) * 1e3


def time_variants(case: Case, names: list[str], timer: GraphTimer, check: bool) -> Times:
    work, default = Workload(case), planned(case)
    assert default is not None
    times: Times = {}
    for name in dict.fromkeys([default, *names]):
        if not planned(case, name):
            continue
        with _variants.forced(name):
            if check and not work.is_correct(work.ours):
                raise SystemExit(f"{name} gives a wrong result for {case}")
            # A variant far behind on a large shape is not worth a graph. The second call rules out a slow first load.
            hopeless = 2 * min(times.values(), default=float("inf")) + 60
            if times and one_call(work) > hopeless and (rough := one_call(work)) > hopeless:
                times[name] = rough
            else:
                times[name] = timer(work.calls(work.ours))
    return times


def print_summary(results: dict[Case, Times]) -> None:
    shapes, wins, leads = [], collections.Counter[str](), collections.defaultdict[str, float](lambda: 1.0)
    for case, times in results.items():
        default, ranking = next(iter(times)), sorted(times, key=times.__getitem__)
        best, rival = ranking[0], next((name for name in ranking if _row(name) != _row(ranking[0])), ranking[0])
        wins[_row(best)] += 1
        leads[_row(best)] = max(leads[_row(best)], times[rival] / times[best])
        shapes.append(
            dataclasses.asdict(case)
            | {"best": best, "us": times[best], "planned": default, "planned / best": times[default] / times[best]}
        )
    print(markdown_table(shapes), end="\n\n")
    rows = sorted({_row(name) for times in results.values() for name in times}, key=lambda row: -wins[row])
    print(markdown_table([{"row": row, "shapes won": wins[row], "largest lead": leads[row]} for row in rows]))
    regrets = [next(iter(times.values())) / min(times.values()) for times in results.values()]
    print(f"\nplanned / best: geometric mean {statistics.geometric_mean(regrets):.3f}, worst {max(regrets):.2f}")


def _row(variant: str) -> str:
    return variant.partition("/")[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--dtype", nargs="+", default=["bfloat16"], choices=_variants.DTYPES, help="input types")
    parser.add_argument("--rows", nargs="+", type=int, default=[1, 6, 24, 64, 128, 256, 768, 4096], help="batch sizes")
    parser.add_argument("--width", nargs="+", type=int, default=[4**i for i in range(5, 11)], help="row lengths")
    parser.add_argument("-k", nargs="+", type=int, default=[512, 2048], help="values of k")
    parser.add_argument(
        "--mode", nargs="+", default=["unsorted"], choices=["unsorted", "sorted", "ragged"], help="calls"
    )
    parser.add_argument("--distribution", nargs="+", default=["normal"], choices=DISTRIBUTIONS, help="kinds of row")
    parser.add_argument("--variants", default="", help="time only the variants whose names match this expression")
    parser.add_argument("--max-gb", type=float, default=2.2, help="skip larger inputs")
    parser.add_argument("--back-to-back", action="store_true", help="let a call start early behind the one before")
    parser.add_argument("--no-check", action="store_true", help="do not check the results")
    parser.add_argument("--csv", type=Path, default=Path("topk-results/sweep.csv"), help="gets every time")
    args = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("this needs a CUDA GPU")

    grid = itertools.product(args.dtype, args.distribution, args.rows, args.width, args.mode, args.k)
    cases = [Case(dtype, rows, width, k, mode, kind) for dtype, kind, rows, width, mode, k in grid]
    cases = [case for case in cases if case.k <= case.width and case.input_bytes <= args.max_gb * 1e9]
    if not cases:
        parser.error("no shape has k <= width and fits in --max-gb")
    names = [name for name in _variants.names(_variants.gpu()) if re.search(args.variants, name)]
    timer = (GraphTimer if args.back_to_back else LoneTimer)(replays=3)
    results = {case: time_variants(case, names, timer, not args.no_check) for case in progress(cases)}

    write_csv(
        args.csv,
        [
            dataclasses.asdict(case) | {"variant": name, "us": round(us, 2), "planned": name == next(iter(times))}
            for case, times in results.items()
            for name, us in times.items()
        ],
    )
    print(_variants.gpu().name, end="\n\n")
    print_summary(results)


if __name__ == "__main__":
    main()
