"""Times deep_select.sample: python -m benchmarks.sampling. Needs the wheel, and a GPU for all suites but cpu."""

import argparse
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import torch

import deep_select
from benchmarks.common.report import Row, markdown_table, read_csv, write_csv
from benchmarks.common.timing import GraphTimer, calls_per_graph, cpu_time, host_time
from benchmarks.sampling.workload import SETTINGS, Settings, flat, model_logits, per_row, sample_by_sorting, zipf

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16}
Options = argparse.Namespace
Rows = Callable[[int, int, str], torch.Tensor]

graph_timer = cache(GraphTimer)


def gpu_time(function: Callable[..., object], inputs: list[torch.Tensor], **arguments: Any) -> float:
    return graph_timer()([partial(function, logits, **arguments) for logits in inputs])


def inputs_for(make: Rows, rows: int, width: int, dtype: torch.dtype) -> list[torch.Tensor]:
    return [make(rows, width, "cuda").to(dtype) for _ in range(calls_per_graph(rows * width * dtype.itemsize))]


def without_seed(settings: Settings) -> Settings:
    return {name: value for name, value in settings.items() if name != "seed"}


def time_settings(inputs: list[torch.Tensor]) -> dict[str, float]:
    """Each setting alone, all of them mixed in one batch, and that mix in the other ways to run it."""
    rows = len(inputs[0])
    times = {name: gpu_time(deep_select.sample, inputs, **per_row([name], rows, "cuda")) for name in SETTINGS}
    # The last setting comes first, so that a batch of one row is not greedy.
    mix = per_row(list(SETTINGS)[::-1], rows, "cuda")
    mixed = gpu_time(deep_select.sample, inputs, **mix)
    return times | {
        "mixed": mixed,
        "mixed / slowest": mixed / max(times.values()),
        "logprobs=5 / mixed": gpu_time(deep_select.sample, inputs, logprobs=5, **mix) / mixed,
        "filter_logits": gpu_time(deep_select.filter_logits, inputs, **without_seed(mix)),
        "torch, by sorting": gpu_time(sample_by_sorting, inputs[:2], **without_seed(mix)),
    }


def synthetic_suite(make: Rows, options: Options) -> Iterator[Row]:
    for dtype, rows in product(DTYPES, options.rows):
        yield {"dtype": dtype, "rows": rows, **time_settings(inputs_for(make, rows, options.width, DTYPES[dtype]))}


def model_suite(options: Options) -> Iterator[Row]:
    steps = model_logits(options.model, options.out / f"{options.model.replace('/', '--')}.pt").cuda()
    for rows in options.rows:
        inputs = inputs_for(lambda n, *_: steps[torch.randint(len(steps), (n,))], rows, steps.shape[1], steps.dtype)
        yield {"dtype": "bfloat16", "rows": rows, **time_settings(inputs)}


def logprobs_suite(options: Options) -> Iterator[Row]:
    """The time with logprobs=5 over the time without."""
    for dtype, rows in product(DTYPES, options.rows):
        inputs = inputs_for(zipf, rows, options.width, DTYPES[dtype])
        times = {
            name: partial(gpu_time, deep_select.sample, inputs, **per_row([name], rows, "cuda")) for name in SETTINGS
        }
        yield {"dtype": dtype, "rows": rows} | {name: time(logprobs=5) / time() for name, time in times.items()}


def host_suite(options: Options) -> Iterator[Row]:
    logits, numbers = zipf(8, options.width, "cuda"), {"temperature": 0.8, "top_k": 50, "top_p": 0.9}
    tensors = per_row(list(SETTINGS), 8, "cuda")
    calls = {
        "numbers": numbers | {"seed": 1},
        "numbers, seed=None": numbers,
        "five tensors": tensors,
        "five tensors, logprobs=5": tensors | {"logprobs": 5},
    }
    for name, arguments in calls.items():
        yield {"settings": name, "host us": host_time(partial(deep_select.sample, logits, **arguments))}


def cpu_suite(options: Options) -> Iterator[Row]:
    for make, rows in product((zipf, flat), (1, 8)):
        logits = make(rows, options.width, "cpu")
        for name in SETTINGS:
            settings = per_row([name], rows, "cpu")
            ours = cpu_time(partial(deep_select.sample, logits, **settings))
            theirs = cpu_time(partial(sample_by_sorting, logits, **without_seed(settings)))
            yield {"logits": make.__name__, "rows": rows, "setting": name, "us": ours, "speed-up": theirs / ours}


SUITES: dict[str, Callable[[Options], Iterator[Row]]] = {
    "zipf": partial(synthetic_suite, zipf),
    "flat": partial(synthetic_suite, flat),
    "model": model_suite,
    "logprobs": logprobs_suite,
    "host": host_suite,
    "cpu": cpu_suite,
}


def plot(folder: Path) -> None:
    """Draw the bfloat16 times of those of the first three suites whose tables are in the folder."""
    from matplotlib.figure import Figure

    titles = {"zipf": "Zipf rows", "flat": "Flat rows", "model": "A model's rows"}
    suites = [suite for suite in titles if (folder / f"{suite}.csv").exists()]
    figure = Figure(figsize=(4 * len(suites), 4), layout="constrained")
    for suite, axes in zip(suites, figure.subplots(1, len(suites), sharey=True, squeeze=False)[0], strict=True):
        table = [row for row in read_csv(folder / f"{suite}.csv") if row["dtype"] == "bfloat16"]
        rows = [int(row["rows"]) for row in table]
        for name in (*SETTINGS, "torch, by sorting"):
            axes.loglog(rows, [float(row[name]) for row in table], "o-" if name in SETTINGS else "ks--", label=name)
        axes.set(title=f"{titles[suite]}, bfloat16", xlabel="rows", xticks=rows, xticklabels=rows)
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("microseconds per call")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    figure.savefig(folder / "sampling-speed.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="*", choices=SUITES, default=list(SUITES))
    parser.add_argument("--rows", nargs="+", type=int, default=[1, 8, 64, 256, 1024])
    parser.add_argument("--width", type=int, default=128_256)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="needs transformers")
    parser.add_argument("--out", type=Path, default=Path("sampling-results"), help="a folder for the tables")
    parser.add_argument("--plot", action="store_true", help="draw the tables in that folder; needs matplotlib")
    options = parser.parse_args()
    if set(options.suites) - {"cpu"} and not torch.cuda.is_available():
        parser.error("all suites but cpu need a CUDA GPU")

    for suite in options.suites:
        torch.manual_seed(0)
        table = list(SUITES[suite](options))
        print(f"\n{suite} (times are in microseconds)\n{markdown_table(table)}", flush=True)
        write_csv(options.out / f"{suite}.csv", table)
    if options.plot:
        plot(options.out)


if __name__ == "__main__":
    main()
