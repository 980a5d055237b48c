"""Times deep_select beside torch.topk, the rivals and the floor."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import Any

import torch

from benchmarks.common.report import Row
from benchmarks.common.timing import GraphTimer
from benchmarks.topk.contenders import Floor, Rivals
from benchmarks.topk.workload import DISTRIBUTIONS, Case, Select, Workload


def _cases(*axes: list[Any]) -> list[Case]:
    return [Case(*values) for values in itertools.product(*axes)]


_WIDTHS = [1024, 4096, 16_384, 65_536, 131_072, 262_144, 1_048_576]
_INDEXER = [
    *_cases(["bfloat16"], [1, 6, 64, 256, 768, 4096], _WIDTHS, [512, 1024, 2048]),
    *_cases(["float32"], [6, 256, 4096], [32_768, 131_072], [2048]),
]
_HOSTILE = [
    *_cases(["bfloat16"], [6, 256], [16_384, 131_072], [2048]),
    *_cases(["float32"], [6, 256], [129_280], [50], ["sorted"]),
]
SUITES = {
    "indexer": [case for case in _INDEXER if case.k <= case.width],
    "sampler": _cases(["float32"], [1, 6, 256, 768, 4096], [129_280], [50, 512], ["sorted", "unsorted"]),
    "ragged": _cases(["bfloat16", "float32"], [64, 256], [131_072, 1_048_576], [512, 2048], ["ragged"]),
    "hostile": [dataclasses.replace(case, distribution=kind) for case in _HOSTILE for kind in DISTRIBUTIONS],
}


def _kernels(work: Workload, rivals: Rivals | None) -> Iterator[tuple[str, str, Select]]:
    case = work.case
    yield "deep_select", "", work.ours
    if case.mode != "ragged":
        yield "torch.topk", "", functools.partial(torch.topk, k=case.k, sorted=case.mode == "sorted")
    if rivals:
        yield from rivals.kernels(work)


def measure(suite: str, case: Case, timer: GraphTimer, floor: Floor | None, rivals: Rivals | None) -> list[Row]:
    """One row per kernel. Hostile rows are there to be compared with our own time on normal ones."""
    work = Workload(case)
    kernels = _kernels(work, rivals)
    results: list[tuple[str, str, bool, float]] = [
        (library, kernel, work.is_correct(select), timer(work.calls(select)))
        for library, kernel, select in (itertools.islice(kernels, 1) if suite == "hostile" else kernels)
    ]
    if floor and suite != "hostile":
        results.append(("floor", "", True, min(timer(work.calls(run)) for run in floor.tunings(work))))
    return [
        {"suite": suite, **dataclasses.asdict(case)}
        | {"library": library, "kernel": kernel, "us": round(us, 2), "correct": correct}
        | {"gpu": torch.cuda.get_device_name()}
        for library, kernel, correct, us in results
    ]
