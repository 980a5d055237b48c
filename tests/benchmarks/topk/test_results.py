"""The benchmark's arithmetic, on made-up times."""

from benchmarks.common.report import write_csv
from benchmarks.topk import results
from tests.support.process import check_python


def timing(width, library, us, correct=True):
    shape = results.Shape("indexer", "bfloat16", 6, width, 512, "unsorted", "normal")
    return shape._asdict() | {"library": library, "kernel": "", "us": us, "correct": correct, "gpu": "Made-up GPU"}


ROWS = [
    timing(1024, "deep_select", 2.0),
    timing(1024, "DeepSelect", 16.0),
    timing(1024, "SGLang", 9.0),
    timing(1024, "SGLang", 16.0),
    timing(1024, "SGLang", 0.1, correct=False),
    timing(1024, "floor", 1.0),
    timing(4096, "deep_select", 4.0),
    timing(4096, "DeepSelect", 2.0),
]


def test_a_library_counts_with_its_fastest_right_kernel():
    assert [times.get("SGLang") for times in results.best_times(ROWS).values()] == [9.0, None]


def test_redraw_makes_the_summary_and_the_plot(tmp_path):
    write_csv(tmp_path / "times.csv", ROWS)
    output = check_python("-m", "benchmarks.topk", "--redraw", tmp_path / "times.csv", "--output", tmp_path)
    table = [[cell.strip() for cell in line.strip("|").split("|")] for line in output.splitlines()]
    assert ["suite", "shapes", "DeepSelect", "SGLang", "floor", "best rival", "worst shape"] in table
    assert ["all", "2", "2.00", "4.50", "0.50", "1.50", "0.50"] in table
    assert "Wrong results" in output
    assert (tmp_path / "times.md").read_text().strip() == output.strip()
    assert (tmp_path / "times.png").read_bytes().startswith(b"\x89PNG")
