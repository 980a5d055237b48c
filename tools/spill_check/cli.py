"""The command line."""

import argparse
import json
import os
import sys
from pathlib import Path

from . import report
from .model import Budget, DeviceCode, Instance, UnreadableError
from .read import read
from .verdict import judge_alone, judge_grid

CLEAN, OVER_BUDGET, UNREADABLE = 0, 1, 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="spill_check",
        description="Checks compiled CUDA code for register spills and other uses of local memory.",
        epilog="Exit status: 0 clean, 1 over budget, 2 unreadable or no device code.",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", type=Path, help="an object, a cubin, a library or a wheel")
    parser.add_argument("--max-stack", type=int, default=0, metavar="BYTES", help="for each kernel; default 0")
    parser.add_argument("--max-spills", type=int, default=0, metavar="COUNT", help="spill instructions; default 0")
    parser.add_argument("--report-only", action="store_true", help="exit 0 even if a kernel is over budget")
    # For the rules.
    parser.add_argument("--expect", type=Path, action="append", default=[], help=argparse.SUPPRESS)
    parser.add_argument("--inspect-to", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--report-to", type=Path, help=argparse.SUPPRESS)
    return parser


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    # `bazel run` starts us in the runfiles, where the rules' files are. A user's are where the user is.
    base = Path("" if options.expect else os.environ.get("BUILD_WORKING_DIRECTORY", ""))
    code = DeviceCode()
    for path in options.files:
        try:
            found = read(base / path)
            # For a grid, the verdict can say which kernels are missing.
            if not found.kernels and not (options.expect or options.inspect_to):
                only_ptx = "only PTX, whose registers are not allocated yet"
                raise UnreadableError("nothing to check: it holds " + (only_ptx if found.ptx_archs else "no kernel"))
        except UnreadableError as error:
            print(f"spill_check: {path}: {error}", file=sys.stderr)
            return UNREADABLE
        code.extend(found)
    if options.inspect_to:
        options.inspect_to.write_text(code.to_json())
        return CLEAN

    if options.expect:
        instances = [Instance(**fields) for path in options.expect for fields in json.loads(path.read_text())]
        verdicts, mismatches = judge_grid(code, instances)
    else:
        verdicts, mismatches = judge_alone(code, Budget(stack=options.max_stack, spills=options.max_spills)), []
    table = report.table(verdicts, code.ptx_archs)
    if options.report_to:
        options.report_to.write_text(table)
    else:
        print(table, end="", flush=True)
    failures = report.failures(verdicts, mismatches)
    print(failures, end="", file=sys.stderr)
    if failures and options.report_to:
        print("Mend the kernel, or give its row a budget. --//:spill_gate=false builds it as it is.", file=sys.stderr)
    return OVER_BUDGET if failures and not options.report_only else CLEAN
