"""Times gguf_ops: python -m benchmarks.gguf {linear,experts,model,gpu,layers,cpu}. Needs the wheel, torch and gguf."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import gguf
import numpy as np
import torch

import gguf_ops
from benchmarks.common.report import Row, markdown_table, write_csv
from benchmarks.common.timing import GraphTimer, copy_bandwidth, cpu_time, host_time
from benchmarks.gguf.blocks import TYPES, random_blocks
from benchmarks.gguf.model import model
from benchmarks.gguf.products import experts, linear

# Each call of a graph has an input and an output of its own, so the cache serves neither.
CALLS_PER_GRAPH = 4


class Bandwidth:
    """Rates GPU calls against a large copy."""

    def __init__(self) -> None:
        self._timer = GraphTimer()
        self._copy = copy_bandwidth(self._timer)
        print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}: a copy moves {self._copy:.0f} GB/s")

    def __call__(self, calls: list[Callable[[], object]], bytes_moved: int) -> Row:
        microseconds = self._timer(calls)
        rate = bytes_moved / microseconds / 1e3
        return {"us": microseconds, "GB/s": rate, "% of copy": 100 * rate / self._copy}


def gpu(options: argparse.Namespace) -> Iterator[Row]:
    """dequantize on the GPU."""
    size, dtype, rate = options.size, getattr(torch, options.dtype), Bandwidth()
    outputs = torch.empty(CALLS_PER_GRAPH, size, size, dtype=dtype, device="cuda")
    for name in options.types:
        inputs = [random_blocks(name, size, size, "cuda") for _ in outputs]
        pairs = zip(inputs, outputs, strict=True)
        calls = [partial(gguf_ops.dequantize, data, TYPES[name].id, dtype, out=out) for data, out in pairs]
        yield {"type": name, **rate(list(calls), inputs[0].nbytes + outputs[0].nbytes)}


def layers(options: argparse.Namespace) -> Iterator[Row]:
    """embed, rmsnorm and rope_ on the GPU, for `size` tokens of 4096 elements."""
    tokens, dtype, rate = options.size, getattr(torch, options.dtype), Bandwidth()
    inputs = torch.randn(CALLS_PER_GRAPH, tokens, 4096, dtype=dtype, device="cuda")
    ids = torch.randint(128_256, (CALLS_PER_GRAPH, tokens), device="cuda")
    table, weight, size = random_blocks("Q4_K", 128_256, 4096, "cuda"), inputs[0, 0].clone(), inputs[0].nbytes

    def rope(x: torch.Tensor, interleaved: bool) -> torch.Tensor:
        return gguf_ops.rope_(x.view(1, -1, 32, 128), 128, 0, 10_000.0, interleaved=interleaved)

    cases: list[tuple[str, Callable[[torch.Tensor], object], torch.Tensor, int]] = [
        (
            "embed, Q4_K",
            lambda x: gguf_ops.embed(x, table, TYPES["Q4_K"].id, dtype),
            ids,
            size + tokens * table.shape[1],
        ),
        ("rmsnorm", lambda x: gguf_ops.rmsnorm(x, weight, 1e-6), inputs, 2 * size),
        ("torch rms_norm", lambda x: torch.nn.functional.rms_norm(x, [4096], weight, 1e-6), inputs, 2 * size),
        ("rope_, halves", partial(rope, interleaved=False), inputs, 2 * size),
        ("rope_, interleaved", partial(rope, interleaved=True), inputs, 2 * size),
    ]
    for name, function, arguments, bytes_moved in cases:
        figures = rate([partial(function, x) for x in arguments], bytes_moved)
        yield {"operator": name, **figures, "host us, one token": host_time(partial(function, arguments[0, :1]))}


def cpu(options: argparse.Namespace) -> Iterator[Row]:
    """dequantize on the CPU, against gguf, which makes only float32. Both allocate their output."""
    size, dtype = options.size, getattr(torch, options.dtype)
    print(f"{torch.get_num_threads()} threads, torch {torch.__version__}, NumPy {np.__version__}")
    for name in options.types:
        data = random_blocks(name, size, size, "cpu")
        ours = cpu_time(partial(gguf_ops.dequantize, data, TYPES[name].id, dtype)) / 1e3
        if name in ("F32", "Q8_K", "Q8_1", "Q1_0", "Q2_0"):  # gguf returns a view of the first, and lacks the others
            yield {"type": name, "ms": ours}
            continue
        with np.errstate(all="ignore"):
            theirs = cpu_time(partial(gguf.quants.dequantize, data.numpy(), gguf.GGMLQuantizationType[name])) / 1e3
        yield {"type": name, "ms": ours, "gguf ms": theirs, "speed-up": theirs / ours}


def main() -> None:
    suites = {suite.__name__: suite for suite in (linear, experts, model, gpu, layers, cpu)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites, help=" ".join(f"{name}: {f.__doc__}" for name, f in suites.items()))
    parser.add_argument("--size", type=int, default=8192, help="rows and columns of the matrix; a multiple of 256")
    parser.add_argument("--dtype", default="bfloat16", choices=["float32", "float16", "bfloat16"])
    parser.add_argument("--types", nargs="+", default=sorted(TYPES), choices=TYPES, metavar="TYPE")
    parser.add_argument(
        "--shape", type=int, nargs=2, default=[14336, 4096], metavar="N", help="linear: outputs and inputs"
    )
    parser.add_argument("--tokens", type=int, nargs="+", default=[1, 4, 16, 64, 512], help="for linear and experts")
    parser.add_argument("--model", type=Path, help="model: a GGUF file")
    parser.add_argument("--device", default="cpu", help="model: where it runs")
    parser.add_argument("--csv", type=Path, help="also write the table here")
    options = parser.parse_args()
    if options.suite == "model" and options.model is None:
        parser.error("the model suite needs --model")
    if options.suite not in ("cpu", "model") and not torch.cuda.is_available():
        parser.error(f"the {options.suite} suite needs a CUDA GPU and a CUDA build of torch")
    rows = list(suites[options.suite](options))
    print(markdown_table(rows))
    if options.csv:
        write_csv(options.csv, rows)


if __name__ == "__main__":
    main()
