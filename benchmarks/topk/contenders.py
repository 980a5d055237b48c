"""The kernels that are timed beside ours, each adapted to a Workload."""

import ctypes
import functools
import importlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from benchmarks.topk import build_rivals
from benchmarks.topk.workload import Result, Select, Workload


def _capability() -> int:
    major, minor = torch.cuda.get_device_capability()
    return int(10 * major + minor)


class Floor:
    def __init__(self, folder: Path) -> None:
        self._run = ctypes.CDLL(str(build_rivals.build_floor(folder, _capability()).resolve())).run_floor
        pointer, size = ctypes.c_void_p, ctypes.c_int64
        self._run.argtypes = [pointer, size, pointer, size, ctypes.c_int, pointer]

    def tunings(self, work: Workload) -> list[Callable[[torch.Tensor], None]]:
        output = torch.empty(work.bytes_written, dtype=torch.uint8, device="cuda")

        def run(loads: int, input: torch.Tensor) -> None:
            stream = torch.cuda.current_stream().cuda_stream
            if status := self._run(input.data_ptr(), work.bytes_read, output.data_ptr(), len(output), loads, stream):
                raise RuntimeError(f"the floor kernel failed with CUDA error {status}")

        return [functools.partial(run, loads) for loads in (1, 4, 8)]


class Rivals:
    def __init__(self, folder: Path, wheels: Path | None) -> None:
        build_rivals.build_rivals(folder, _capability(), wheels)
        sys.path.insert(0, str(folder / "python"))
        ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)  # they call the driver without linking it
        load = importlib.import_module("tvm_ffi").load_module
        self._library = functools.cache(lambda name: load(str(build_rivals.library_path(folder, _capability(), name))))

    def kernels(self, work: Workload) -> Iterator[tuple[str, str, Select]]:
        """Yield (library, kernel, call) for every kernel that takes the case."""
        case = work.case
        buckets = [k for dtype, k in build_rivals.DEEPSELECT_TUNINGS if dtype == case.dtype and k >= case.k]
        if buckets:
            name = f"{case.dtype}_{buckets[0]}{'_sorted' if case.mode == 'sorted' else ''}"
            yield "DeepSelect", name, _adapt_deepselect(getattr(self._library("deepselect"), name), work)
        if case.mode == "sorted":
            return

        yield "SGLang", "v2", self._sglang_v2(work)
        if case.dtype == "bfloat16" and case.width <= 16_384:
            yield "SGLang", "short", self._sglang_short(work)
        elif case.dtype == "bfloat16" and case.k <= 1024:
            # SGLang takes the widest cluster that fits in one wave. Trying the two widest here can only favour it.
            sms = torch.cuda.get_device_properties().multi_processor_count
            for size in [size for size in build_rivals.CLUSTER_SIZES if size * case.rows <= sms][-2:]:
                name = f"cluster_{size}"
                yield "SGLang", name, _adapt_deepselect(getattr(self._library("sglang_cluster"), name), work)

    def _sglang_v2(self, work: Workload) -> Select:
        library = self._library(f"sglang_{work.case.dtype}")
        schedule = torch.zeros(work.case.rows + 1, 2, dtype=torch.int32, device="cuda")
        library.plan(work.lengths, schedule, -1)  # once for all layers of a model, so it is not timed
        return lambda input: (library.run(input, work.lengths, None, work.indices, 1, schedule, None), work.indices)

    def _sglang_short(self, work: Workload) -> Select:
        # It insists on a page table. One page, numbered 0, maps every column to itself.
        run, pages = self._library("sglang_short").run, torch.zeros_like(work.lengths)[:, None]
        return lambda input: (run(input, work.lengths, pages, work.indices, 16_384), work.indices)


def _adapt_deepselect(kernel: Any, work: Workload) -> Select:
    case = work.case
    k = -(-case.k // 8) * 8  # its output rows must be whole multiples of 32 bytes
    values, indices = None, work.indices
    if case.mode == "sorted":
        values = torch.empty(case.rows, k, device="cuda")
        indices = torch.empty(case.rows, k, dtype=torch.int64, device="cuda")
    elif k != case.k:
        indices = torch.empty(case.rows, k, dtype=torch.int32, device="cuda")

    def select(input: torch.Tensor) -> Result:
        kernel(input, values, indices, None, work.end, None, None, 0, k, input.nbytes, -1, 0.0, False)
        return values, indices

    return select
