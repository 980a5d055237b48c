"""Runs code in a fresh interpreter: for import order, and for faults that end a CUDA context."""

import os
import subprocess
import sys
import textwrap


def run_python(*args, timeout=300, **environment):
    """Run Python with this process's import path, and return the CompletedProcess with its output as text."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path)), **environment}
    command = [sys.executable, *map(str, args)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=timeout, check=False)


def check_python(*args, **options):
    """Like ``run_python``, but demand success and return what was printed."""
    result = run_python(*args, **options)
    assert result.returncode == 0, f"exit status {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def check_script(source, *flags, **options):
    return check_python(*flags, "-c", textwrap.dedent(source), **options)
