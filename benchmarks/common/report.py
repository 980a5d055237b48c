"""Tables, CSV files and progress lines."""

import csv
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

Row = Mapping[str, object]
Item = TypeVar("Item")


def _columns(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"
    return "" if value is None else str(value)


def markdown_table(rows: Sequence[Row]) -> str:
    """A table with a column for every key, aligned so that it also reads well in a terminal."""
    columns = []
    for name in _columns(rows):
        cells = [_cell(row.get(name)) for row in rows]
        width = max(3, len(name), *map(len, cells))
        if any(isinstance(row.get(name), int | float) for row in rows):
            columns.append([text.rjust(width) for text in (name, "-" * (width - 1) + ":", *cells)])
        else:
            columns.append([text.ljust(width) for text in (name, "-" * width, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def write_csv(path: Path, rows: Sequence[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, _columns(rows), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def progress(items: Sequence[Item]) -> Iterator[Item]:
    """Yield the items, and name each on standard error first."""
    start = time.monotonic()
    for number, item in enumerate(items, 1):
        print(f"[{number}/{len(items)}, {time.monotonic() - start:.0f} s] {item}", file=sys.stderr, flush=True)
        yield item
