"""Turns the rows of times.csv into tables and a plot. Needs neither a GPU nor the wheel."""

import collections
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.common.report import Row, markdown_table

OURS = "deep_select"
RIVALS = ("DeepSelect", "SGLang", "torch.topk")
STYLES = {OURS: "C3o-", "DeepSelect": "C0s-", "SGLang": "C2^-", "torch.topk": "C7v-", "floor": "k:"}


class Shape(NamedTuple):
    suite: str
    dtype: str
    rows: int
    width: int
    k: int
    mode: str
    distribution: str


Times = dict[Shape, dict[str, float]]


def wrong_results(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if str(row["correct"]) != "True"]


def best_times(rows: Iterable[Row]) -> Times:
    """For each shape and library, the time of its fastest kernel that gave a right result."""
    times: Times = collections.defaultdict(dict)
    for row in rows:
        if not wrong_results([row]):
            shape = Shape(*(kind(row[name]) for name, kind in Shape.__annotations__.items()))
            library, us = str(row["library"]), float(str(row["us"]))
            times[shape][library] = min(us, times[shape].get(library, us))
    return {shape: each for shape, each in times.items() if OURS in each}


def _speedup(times: dict[str, float], libraries: Sequence[str]) -> float | None:
    others = [times[library] for library in libraries if library in times]
    return min(others) / times[OURS] if others else None


def _summary(suite: str, shapes: list[dict[str, float]]) -> Row:
    row: dict[str, object] = {"suite": suite, "shapes": len(shapes)}
    for name, libraries in {**{each: [each] for each in (*RIVALS, "floor")}, "best rival": list(RIVALS)}.items():
        if ratios := [ratio for times in shapes if (ratio := _speedup(times, libraries))]:
            row[name] = statistics.geometric_mean(ratios)
            if name == "best rival":
                row["worst shape"] = min(ratios)
    return row


def tables(rows: Sequence[Row]) -> str:
    """The times of every shape, then the summary."""
    times = best_times(rows)
    details, suites = [], collections.defaultdict(list)
    for shape, each in times.items():
        details.append(shape._asdict() | {library: each[library] for library in STYLES if library in each})
        if shape.suite == "hostile":
            normal = times.get(shape._replace(distribution="normal"))
            details[-1]["ours / on normal rows"] = each[OURS] / normal[OURS] if normal else None
        else:
            details[-1]["best rival / ours"] = _speedup(each, RIVALS)
            suites[shape.suite].append(each)

    sections = []
    for suite in dict.fromkeys(shape.suite for shape in times):
        own = [
            {name: cell for name, cell in row.items() if name != "suite"} for row in details if row["suite"] == suite
        ]
        sections += [f"## {suite}: microseconds per call on {rows[0]['gpu']}", markdown_table(own)]
    if suites:
        summary = [_summary(suite, shapes) for suite, shapes in suites.items()]
        summary.append(_summary("all", [each for shapes in suites.values() for each in shapes]))
        sections += ["## Their time over ours: geometric means", markdown_table(summary)]
    if wrong := wrong_results(rows):
        sections += ["## Wrong results, which the tables leave out", markdown_table(wrong)]
    return "\n\n".join(sections)


# Title, the field along the x axis, and the values of the other fields.
_PANELS: list[tuple[str, str, dict[str, object]]] = [
    ("bfloat16, 6 rows, k 512", "width", {"suite": "indexer", "dtype": "bfloat16", "rows": 6, "k": 512}),
    ("bfloat16, 256 rows, k 2048", "width", {"suite": "indexer", "dtype": "bfloat16", "rows": 256, "k": 2048}),
    ("bfloat16, 4096 rows, k 512", "width", {"suite": "indexer", "dtype": "bfloat16", "rows": 4096, "k": 512}),
    ("float32, 129,280 columns, k 50, sorted", "rows", {"suite": "sampler", "mode": "sorted", "k": 50}),
]


def plot(rows: Sequence[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    times = best_times(rows)
    figure = Figure(figsize=(10, 7), layout="constrained")
    figure.suptitle(f"Top-k on {rows[0]['gpu']} (lower is better)")
    for axes, (title, along, fixed) in zip(figure.subplots(2, 2).flat, _PANELS, strict=True):
        shapes = [shape for shape in times if fixed.items() <= shape._asdict().items()]
        if not shapes:
            axes.set_visible(False)
            continue
        for library, style in STYLES.items():
            if points := [
                (getattr(shape, along), times[shape][library]) for shape in shapes if library in times[shape]
            ]:
                axes.plot(*zip(*sorted(points), strict=True), style, label=library, markersize=4)
        axes.set(title=title, xlabel="columns" if along == "width" else along, ylabel="microseconds", yscale="log")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(lambda x, _: f"{x / 1024:g}K" if x >= 1024 else f"{x:g}")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    figure.savefig(path, dpi=100)
