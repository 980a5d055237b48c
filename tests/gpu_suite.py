"""Runs the suites of all wheels, and the sanitizers, on a host that has a GPU. It needs no Bazel.

    python -m tests.gpu_suite [WHEEL...]

Wheels that are named are unpacked into a temporary folder. Otherwise the installed ones are tested.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from concurrent import futures
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SANITIZERS = ["memcheck", "racecheck"]
NO_TESTS = 5  # pytest's status for a file that is skipped whole, as those for Paddle are without it

# The largest tests need that much, and skip if it is not free.
GIGABYTES_PER_JOB = 13


def commands(pattern):
    """Yield a name and a command for each test file. The sanitizers come first, since they take longest."""
    files = sorted(path.relative_to(ROOT) for path in ROOT.glob("tests/python/*/test_*.py") if path.match(pattern))
    pytest = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    for tool in SANITIZERS:
        for file in files:
            if file.name == "test_sanitizer.py":
                sanitizer = [
                    "compute-sanitizer",
                    f"--tool={tool}",
                    "--error-exitcode=1",
                    "--kernel-name=kns=kernel_grid",
                ]
                yield f"{tool} {file}", [*sanitizer, "--report-api-errors=no", *pytest, file]
    for file in files:
        yield str(file), [*pytest, file]


def wait(child, timeout, stopping):
    """Return the verdict on a child. One that must end early is killed with all that it has started."""
    deadline = time.monotonic() + timeout
    while child.poll() is None:
        if stopping.wait(0.1) or time.monotonic() > deadline:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            return "STOPPED" if stopping.is_set() else "TIMED OUT"
    return "ok" if child.returncode in (0, NO_TESTS) else "FAILED"


def run(name, command, environment, logs, timeout, stopping):
    """Run one command into a log, print a line about it, and return whether it passed."""
    if stopping.is_set():
        return False
    if name.startswith("memcheck"):
        # Otherwise a stray access would land in another tensor of the same cached block, and go unseen.
        environment = environment | {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    log, start = logs / (name.replace("tests/python/", "").replace("/", ".").replace(" ", ".") + ".log"), time.time()
    with log.open("w") as output:
        child = subprocess.Popen(
            command, cwd=ROOT, env=environment, stdout=output, stderr=output, start_new_session=True
        )
        verdict = wait(child, timeout, stopping)
    summary = " ".join(log.read_text(errors="replace").splitlines()[-2 if " " in name else -1 :])
    print(f"{verdict:9} {time.time() - start:4.0f} s  {name}: {summary[:160]}", flush=True)
    return verdict == "ok"


def run_all(work, jobs, environment, logs, timeout):
    """Return whether each command passed. Each has a session of its own, so a signal to us does not reach it."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As nohup leaves SIGHUP.
            signal.signal(number, lambda *_: stopping.set())
    with futures.ThreadPoolExecutor(jobs) as pool:
        runs = [pool.submit(run, *job, environment, logs, timeout, stopping) for job in work]
        # Only this thread runs the handlers, and a signal does not always wake it from a wait.
        while futures.wait(runs, timeout=0.1).not_done:
            pass
    return [each.result() for each in runs]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wheels", nargs="*", type=Path)
    parser.add_argument("--only", default="*", help="a pattern of test files, such as 'moe_ops/*' or test_sanitizer.py")
    parser.add_argument("--jobs", type=int, help="files at a time; by default as many as the GPU's memory allows")
    parser.add_argument("--logs", type=Path, default=ROOT / "gpu-logs", help="the folder for each file's output")
    parser.add_argument("--timeout", type=float, default=1800, help="seconds for each file")
    args = parser.parse_args()

    import torch

    if not torch.cuda.is_available():
        parser.error("torch finds no GPU, so the tests would only be skipped")
    if not shutil.which("compute-sanitizer"):
        parser.error("compute-sanitizer is not on PATH; it comes with the CUDA toolkit")
    work = list(commands(args.only))
    if not work:
        parser.error(f"no test file matches {args.only}")
    memory = torch.cuda.get_device_properties(0).total_memory >> 30
    jobs = args.jobs or max(1, min(os.cpu_count(), memory // GIGABYTES_PER_JOB))
    args.logs.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as site:
        for wheel in args.wheels:
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(site)
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [site, os.getenv("PYTHONPATH")]))}
        passed = run_all(work, jobs, environment, args.logs, args.timeout)
    print(f"{sum(passed)} of {len(passed)} runs passed; the logs are in {args.logs}")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
