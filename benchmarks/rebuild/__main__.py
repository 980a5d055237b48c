"""Times a cold build of a wheel, a fresh checkout on the cache that it filled, and one new grid row.

Run `python -m benchmarks.rebuild` from the repository root. Each checkout has a new output base and a new Bazel
server. Downloads are not counted: they come from Bazel's repository cache.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.common.report import markdown_table
from tools.testing.checkout import Checkout

REQUIRED_SPEEDUP = 10

# Stands in for an edit to the BUILD file, so that any grid can be measured.
WITH_A_NEW_ROW = """
def kernel_grid(name, rows, **kwargs):
    _kernel_grid(name = name, rows = rows + ([rows[0] | {{"name": "added"}}] if name == "{grid}" else []), **kwargs)
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to Bazel.")
    parser.add_argument("--target", default="//:wheel")
    options, flags = parser.parse_known_args()
    rows: list[dict[str, object]] = []

    with tempfile.TemporaryDirectory() as folder:

        def build(title: str, checkout: Checkout) -> tuple[float, list[str]]:
            result = checkout.bazel("build", f"--disk_cache={folder}/cache", *flags, options.target)
            compiled = [spawn.label for spawn in result.ran("CudaCompile")]
            rows.append({"build": title, "seconds": result.seconds, "CUDA compiles": len(compiled)})
            return result.seconds, compiled

        with Checkout(Path(folder, "first")) as first:
            cold, compiled = build("cold", first)
        with Checkout(Path(folder, "second")) as second:
            warm, _ = build("fresh checkout, warm cache", second)
            grid = min(compiled).partition(":")[2].partition(".")[0]
            second.replace("tools/defs.bzl", "kernel_grid = _kernel_grid\n", WITH_A_NEW_ROW.format(grid=grid))
            build("one new row", second)

    print(markdown_table(rows))
    print(f"The warm cache is {cold / warm:.1f} times as fast as the cold build, and must be {REQUIRED_SPEEDUP} times.")
    return 0 if cold >= REQUIRED_SPEEDUP * warm else 1


if __name__ == "__main__":
    sys.exit(main())
