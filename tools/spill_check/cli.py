"""The command line."""

import argparse
import json
import os
import signal
import sys
from pathlib import Path

from . import report
from .accepted import Accepted
from .model import MEBIBYTE, Budget, DeviceCode, Instance, UnreadableError
from .read import DEFAULT_LIMIT, read
from .verdict import Verdict, judge_alone, judge_grid

CLEAN, OVER_BUDGET, UNREADABLE = 0, 1, 2


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of 0 or more")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="spill-check",
        description="Checks compiled CUDA code for register spills and other uses of local memory.",
        epilog="Exit status: 0 clean, 1 over budget, 2 unreadable or no device code.",
    )
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", type=Path, help="an object, a cubin, a library or a wheel")
    add("--max-stack", type=_count, default=0, metavar="BYTES", help="for each kernel; default 0")
    add("--max-spills", type=_count, default=0, metavar="COUNT", help="spill instructions; default 0")
    add("--accepted", type=Path, action="append", default=[], metavar="FILE", help="allow the figures in this file")
    add("--accept-to", type=Path, metavar="FILE", help="record today's figures in this file")
    add("--report-only", action="store_true", help="exit 0 even if a kernel is over budget")
    add("--json", action="store_true", help="print JSON in place of the table")
    add(
        "--max-unpacked",
        type=_count,
        default=DEFAULT_LIMIT // MEBIBYTE,
        metavar="MIB",
        help="the most to unpack from a wheel, and from each binary; default %(default)s",
    )
    # For the rules.
    add("--expect", type=Path, action="append", default=[], help=argparse.SUPPRESS)
    add("--inspect-to", type=Path, help=argparse.SUPPRESS)
    add("--report-to", type=Path, help=argparse.SUPPRESS)
    add("--flag-prefix", default="", help=argparse.SUPPRESS)
    return parser


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        return _check(options)
    except UnreadableError as error:
        print(f"spill_check: {error}", file=sys.stderr)
        if options.json:
            print(report.error_as_json(str(error)), end="")
        return UNREADABLE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _check(options: argparse.Namespace) -> int:
    # `bazel run` starts us in the runfiles, where the rules' files are. A user's are where the user is.
    base = Path("" if options.expect else os.environ.get("BUILD_WORKING_DIRECTORY", ""))
    accepted = Accepted()
    for path in options.accepted:
        accepted.read(base / path)
    code = _read_files(base, options)
    if options.inspect_to:
        options.inspect_to.write_text(code.to_json())
        return CLEAN

    verdicts, mismatches = _judge(code, accepted, options)
    if options.accept_to:
        folder = Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", "")) if options.expect else base
        _accept(verdicts, folder / options.accept_to)
        return CLEAN
    text = (
        report.as_json(verdicts, code.ptx_archs, mismatches) if options.json else report.table(verdicts, code.ptx_archs)
    )
    if options.report_to:
        options.report_to.write_text(text)
    else:
        print(text, end="", flush=True)
    failures = report.failures(verdicts, mismatches, with_symbols=not options.expect)
    print(failures, end="", file=sys.stderr)
    if failures and options.report_to:
        print(report.advice(verdicts, options.flag_prefix), file=sys.stderr)
    return OVER_BUDGET if failures and not options.report_only else CLEAN


def _read_files(base: Path, options: argparse.Namespace) -> DeviceCode:
    code = DeviceCode()
    for path in options.files:
        try:
            found = read(base / path, options.max_unpacked * MEBIBYTE)
        except UnreadableError as error:
            raise UnreadableError(f"{path}: {error}") from error
        # For a grid, the verdict can say which kernels are missing.
        if not found.kernels and not (options.expect or options.inspect_to):
            held = "only PTX, whose registers are not allocated yet" if found.ptx_archs else "no kernel"
            raise UnreadableError(f"{path}: nothing to check: it holds {held}")
        code.extend(found)
    return code


def _judge(code: DeviceCode, accepted: Accepted, options: argparse.Namespace) -> tuple[list[Verdict], list[str]]:
    if not options.expect:
        budget = Budget(stack=options.max_stack, spills=options.max_spills)
        return judge_alone(code.kernels, budget, accepted if options.accepted else None), []
    # An entry is a row of a grid for one architecture, or says that plain sources are linked in.
    entries = [entry for path in options.expect for entry in json.loads(path.read_text())]
    instances = [Instance(**entry) for entry in entries if not entry.get("plain")]
    return judge_grid(code, instances, accepted if len(instances) < len(entries) else None)


def _accept(verdicts: list[Verdict], path: Path) -> None:
    accepted = Accepted()
    if path.exists():
        accepted.read(path)
    kernels = [verdict.kernel for verdict in verdicts if not verdict.in_grid]
    accepted.record(kernels)
    accepted.write(path)
    count = sum(accepted.budget(kernel) != Budget() for kernel in kernels)
    print(f"{path} accepts today's figures: {count} of {len(kernels)} compiled kernels use local memory.")
