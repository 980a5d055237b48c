"""How tests.gpu_suite judges and ends the processes that it starts. Shell commands stand in for the test files."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

SUITE = Path(__file__).parents[1] / "gpu_suite.py"
DRIVER = """
import os, pathlib, runpy, signal, sys
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)
suite, logs, timeout, *scripts = sys.argv[1:]
work = [(f"job{i}", ["sh", "-c", script]) for i, script in enumerate(scripts)]
print(runpy.run_path(suite)["run_all"](work, 1, dict(os.environ), pathlib.Path(logs), float(timeout)))
"""


def start(logs, timeout, *scripts):
    command = [sys.executable, "-c", DRIVER, SUITE, logs, str(timeout), *scripts]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def verdicts(suite):
    *lines, passed = suite.communicate()[0].splitlines()
    return [line[:9].strip() for line in lines], passed


def test_a_file_passes_if_its_tests_pass_or_are_all_skipped(tmp_path):
    suite = start(tmp_path, 600, "exit 0", "exit 5", "exit 1")
    assert verdicts(suite) == (["ok", "ok", "FAILED"], "[True, True, False]")


def test_a_file_that_hangs_fails(tmp_path):
    assert verdicts(start(tmp_path, 0, "sleep 600")) == (["TIMED OUT"], "[False]")


@pytest.mark.parametrize("thread", ["main", "worker"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_every_process_and_starts_no_more(tmp_path, number, thread):
    os.mkfifo(pipe := tmp_path / "pipe")
    suite = start(tmp_path, 600, f"(sleep 20; echo survived) > '{pipe}' & wait", "exit 0")
    # Opening waits for the grandchild to start, and reading waits for it to end.
    with pipe.open() as grandchild:
        # Linux offers the signal first to the thread whose id is given.
        (worker,) = set(map(int, os.listdir(f"/proc/{suite.pid}/task"))) - {suite.pid}
        os.kill(suite.pid if thread == "main" else worker, number)
        assert grandchild.read() == ""
    assert verdicts(suite) == (["STOPPED"], "[False, False]")
