"""Measurements that need no rival. Each returns the rows of one table."""

import functools
import itertools
import statistics
from collections.abc import Callable

import torch

import deep_select
from benchmarks.common.report import Row
from benchmarks.common.timing import calls_per_graph, cpu_time, host_time
from benchmarks.topk.lone_timer import LoneTimer


def alignment() -> list[Row]:
    """Microseconds for aligned rows, and the time of the same work over that, when rows or windows are unaligned."""
    timer = LoneTimer()
    table: list[Row] = []
    shapes = [(6, 16_384), (6, 131_072), (256, 16_384), (256, 131_072), (4096, 4096)]
    for dtype, (rows, width) in itertools.product([torch.bfloat16, torch.float32], shapes):
        memory = torch.randn(calls_per_graph(rows * width * dtype.itemsize), rows * width, dtype=dtype, device="cuda")
        indices = torch.empty(rows, 512, dtype=torch.int32, device="cuda")
        select = functools.partial(deep_select.topk, topk=512, output_idx=indices, return_value=False)
        zero = torch.zeros(rows, dtype=torch.int32, device="cuda")
        aligned, odd, aligned_begin, odd_begin = (
            timer([functools.partial(select, each[: rows * n].view(rows, n), begin=begin) for each in memory])
            for n, begin in [(width, None), (width - 1, None), (width, zero), (width, zero + 3)]
        )
        table.append(
            {"dtype": _name(dtype), "rows": rows, "width": width, "aligned": aligned}
            | {"odd width": odd / aligned, "unaligned begin": odd_begin / aligned_begin}
        )
    return table


def scratch() -> list[Row]:
    """Bytes that a sorted call on 6 rows of bfloat16 allocates beyond its outputs, by width."""
    table: list[Row] = []
    for k in (512, 4096, 32_768):
        row: dict[str, object] = {"k": k}
        for width in (2**16, 2**20, 2**24):
            input = torch.randn(6, width, dtype=torch.bfloat16, device="cuda")
            torch.cuda.reset_peak_memory_stats()
            outputs = deep_select.topk(input, k, sorted=True)
            row[str(width)] = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
            del outputs
        table.append(row)
    return table


def eager() -> list[Row]:
    """Host microseconds per eager call on 6 rows, with k 512."""
    table: list[Row] = []
    for dtype, width in [(torch.bfloat16, 4096), (torch.bfloat16, 131_072), (torch.float32, 129_280)]:
        input = torch.randn(6, width, dtype=dtype, device="cuda")
        indices = torch.empty(6, 512, dtype=torch.int32, device="cuda")
        calls = {
            "given buffer": functools.partial(deep_select.topk, input, 512, output_idx=indices, return_value=False),
            "two new outputs": functools.partial(deep_select.topk, input, 512, sorted=True),
            "torch.topk": functools.partial(torch.topk, input, 512),
        }
        table.append({"dtype": _name(dtype), "width": width} | {name: host_time(call) for name, call in calls.items()})
    return table


def cpu() -> list[Row]:
    """Microseconds on the CPU, with as many threads for us as for torch."""
    table: list[Row] = []
    shapes = [(1, 129_280, 50), (64, 129_280, 50), (6, 131_072, 2048), (256, 16_384, 512), (1024, 1024, 512)]
    shapes += [(4096, 256, 8), (4096, 256, 1), (1, 1024, 8)]
    for dtype, (rows, width, k), sort in itertools.product([torch.bfloat16, torch.float32], shapes, [False, True]):
        input = torch.randn(rows, width).to(dtype)
        if not torch.equal(deep_select.topk(input, k, sorted=True)[0], input.topk(k).values):
            raise RuntimeError(f"wrong result on the CPU for {dtype} {rows} x {width}, k {k}")
        # They alternate, so that a busy moment of the host does not fall on one side alone.
        calls = [functools.partial(f, input, k, sorted=sort) for f in (deep_select.topk, torch.topk)]
        rounds = [[cpu_time(call, 0.03) for call in calls] for _ in range(5)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        table.append(
            {"dtype": _name(dtype), "rows": rows, "width": width, "k": k, "mode": "sorted" if sort else "unsorted"}
            | {"threads": torch.get_num_threads(), "deep_select": ours, "torch.topk": theirs, "ratio": theirs / ours}
        )
    return table


def _name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


EXTRAS: dict[str, Callable[[], list[Row]]] = {each.__name__: each for each in (alignment, scratch, eager, cpu)}
