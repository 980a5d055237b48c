"""Timers. Every time is in microseconds per call."""

import statistics
import time
from collections.abc import Callable, Sequence

import torch

Call = Callable[[], object]


class GraphTimer:
    """Times GPU work without the host's share: the calls are captured in one CUDA graph, and replayed with a cold L2.

    Only the first call of a graph meets the cold cache, so give each call an input of its own.
    """

    def __init__(self, replays: int = 7, budget_ms: float = 30.0) -> None:
        """Each result is the median of ``replays`` replays, or of as few as three once ``budget_ms`` is spent."""
        self._replays = replays
        self._budget_ms = budget_ms
        self._stream = torch.cuda.Stream()
        cache_bytes = torch.cuda.get_device_properties(torch.cuda.current_device()).L2_cache_size
        self._filler = torch.zeros(cache_bytes, dtype=torch.float32, device="cuda")
        self._events = [torch.cuda.Event(enable_timing=True) for _ in range(2)]
        # The latest graph is kept until the next is captured, so that all of them reuse one memory pool.
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, calls: Sequence[Call]) -> float:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            calls[0]()  # loads the kernels, which a capture may not do
            graph = self._capture(calls)
            self._replay(graph)  # uploads the graph
            times: list[float] = []
            while len(times) < self._replays and (len(times) < 3 or sum(times) < self._budget_ms):
                times.append(self._replay(graph))
        return statistics.median(times) * 1e3 / len(calls)

    def _capture(self, calls: Sequence[Call]) -> torch.cuda.CUDAGraph:
        # Not torch.cuda.graph, which collects garbage and empties the allocator's cache every time.
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(pool=self._graph.pool() if self._graph else None)
        try:
            for call in calls:
                call()
        finally:
            graph.capture_end()
        self._graph = graph
        return graph

    def _replay(self, graph: torch.cuda.CUDAGraph) -> float:
        start, stop = self._events
        # Reading four times the cache's size evicts it and leaves no dirty lines. It also keeps the GPU busy while
        # the host submits the graph, so that the submission is not timed.
        self._filler.max()
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop))


def calls_per_graph(bytes_per_call: int, most: int = 20, memory: int = 1 << 29) -> int:
    """How many calls with inputs of their own fit in ``memory``. Many calls spread the cost of starting a graph."""
    return max(1, min(most, memory // max(bytes_per_call, 1)))


def copy_bandwidth(timer: GraphTimer, size: int = 1 << 29) -> float:
    """Gigabytes read plus written per second, by a large copy on the current GPU."""
    source = torch.zeros(size // 4, dtype=torch.float32, device="cuda")
    target = torch.empty_like(source)
    # Not copy_, which a graph turns into a memcpy node that is slower than a kernel.
    return 2 * size / timer([lambda: torch.neg(source, out=target)] * 2) / 1e3


def host_time(call: Call, batch: int = 50, repeats: int = 21) -> float:
    """The host's time for an eager GPU call: the median over batches that are too short to fill the launch queue."""
    times = []
    for _ in range(repeats):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(batch):
            call()
        times.append((time.perf_counter() - start) / batch)
    torch.cuda.synchronize()
    return statistics.median(times) * 1e6


def cpu_time(call: Call, seconds: float = 0.2) -> float:
    """The median wall time of a CPU call, over at least five calls and about ``seconds``."""
    call()
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6
