"""Times the installed deep_select beside torch.topk, DeepSelect, SGLang and the floor, and checks every result.

It times lone calls, which cannot start early behind the kernel before them, unless --back-to-back is given.
Writes times.csv, times.md and times.png, and a table for each extra suite. Exits 1 if one of our results is wrong.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.common.report import Row, markdown_table, progress, read_csv, write_csv
from benchmarks.topk import results

COMPARISONS = ["indexer", "sampler", "ragged", "hostile"]
EXTRA_SUITES = ["alignment", "scratch", "eager", "cpu"]


def parse_arguments() -> argparse.Namespace:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "deep_select" / "rivals"
    everything = COMPARISONS + EXTRA_SUITES
    parser = argparse.ArgumentParser(prog="python -m benchmarks.topk", description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=everything, default=everything, help="only cpu needs no GPU")
    parser.add_argument("--output", type=Path, default=Path("topk-results"), help="default: %(default)s")
    parser.add_argument("--rivals", type=Path, default=cache, help="where rivals are, or get, built (%(default)s)")
    parser.add_argument("--wheels", type=Path, help="a folder that holds the rivals' wheels, to save the download")
    parser.add_argument("--no-rivals", action="store_true", help="time only us and torch.topk; needs no nvcc")
    parser.add_argument("--back-to-back", action="store_true", help="let a call start early behind the one before")
    parser.add_argument("--redraw", type=Path, metavar="CSV", help="only make the table and the plot from this file")
    return parser.parse_args()


def publish(path: Path, text: str) -> None:
    path.write_text(text + "\n")
    print(text, end="\n\n")


def draw(rows: Sequence[Row], output: Path) -> None:
    publish(output / "times.md", results.tables(rows))
    if importlib.util.find_spec("matplotlib"):
        results.plot(rows, output / "times.png")
    else:
        print("no plot: install matplotlib, then use --redraw", file=sys.stderr)


def run_comparisons(suites: list[str], args: argparse.Namespace) -> bool:
    import torch

    from benchmarks.common.timing import GraphTimer
    from benchmarks.topk import compare, contenders
    from benchmarks.topk.lone_timer import LoneTimer

    try:
        floor = None if args.no_rivals else contenders.Floor(args.rivals)
        rivals = None if args.no_rivals else contenders.Rivals(args.rivals, args.wheels)
    except (RuntimeError, subprocess.CalledProcessError) as error:
        sys.exit(f"{error}\nThe rivals could not be built. See --rivals, --wheels and --no-rivals.")

    timer = GraphTimer() if args.back_to_back else LoneTimer()
    rows: list[Row] = []
    try:
        for suite in suites:
            for case in progress(compare.SUITES[suite]):
                try:
                    rows += compare.measure(suite, case, timer, floor, rivals)
                except torch.OutOfMemoryError:
                    print("skipped: it does not fit in this GPU's memory", file=sys.stderr)
    finally:
        write_csv(args.output / "times.csv", rows)
    draw(rows, args.output)
    return all(row["library"] != results.OURS for row in results.wrong_results(rows))


def main() -> int:
    args = parse_arguments()
    args.output.mkdir(parents=True, exist_ok=True)
    if args.redraw:
        draw(read_csv(args.redraw), args.output)
        return 0

    # Imported late, so that --redraw works without torch and the wheel.
    import torch

    from benchmarks.topk.extras import EXTRAS

    if set(args.suites) != {"cpu"} and not torch.cuda.is_available():
        sys.exit("Found no CUDA GPU. Only --suites cpu and --redraw work without one.")
    suites = [suite for suite in COMPARISONS if suite in args.suites]
    correct = run_comparisons(suites, args) if suites else True
    for suite in progress([suite for suite in EXTRA_SUITES if suite in args.suites]):
        publish(
            args.output / f"{suite}.md", f"## {suite}\n\n{EXTRAS[suite].__doc__}\n\n{markdown_table(EXTRAS[suite]())}"
        )
    return 0 if correct else 1


if __name__ == "__main__":
    sys.exit(main())
