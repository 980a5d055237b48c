"""The command `kernel-grid`."""

import argparse
import os
import sys
from pathlib import Path

from ..migrate.init import init
from ..migrate.model import InitError
from ..pip_backend.bazel import LAUNCHER, environment
from .spills import accept_spills


def _parser() -> argparse.ArgumentParser:
    description = "Builds CUDA extensions into cached wheels that are gated on register spills."
    parser = argparse.ArgumentParser(prog="kernel-grid", description=description)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, epilog: str = "") -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, epilog=epilog, allow_abbrev=False)

    move = command("init", "Write the Bazel files for this folder's setup.py, and set the build back end.")
    move.add_argument("--force", action="store_true", help="overwrite Bazel files that exist")
    move.add_argument("--dry-run", action="store_true", help="print the files, and write nothing")
    command(
        "accept-spills",
        "Record today's spills of the project's plain CUDA sources, so that the gate fails only on worse ones.",
        "Other flags go to Bazel, such as --@deep_select//:cuda_archs=9.0a.",
    )
    command("bazel", "Run Bazel with the rules of this installation. All that follows goes to Bazel.")
    return parser


def main() -> int:
    if sys.argv[1:2] == ["bazel"]:
        os.execve(LAUNCHER[0], LAUNCHER + sys.argv[2:], environment())
    parser = _parser()
    options, flags = parser.parse_known_args()
    if options.command == "accept-spills":
        return accept_spills(flags)
    if flags:
        parser.error(f"unrecognized arguments: {' '.join(flags)}")
    try:
        init(Path.cwd(), force=options.force, dry_run=options.dry_run)
    except (InitError, OSError) as error:
        print(f"kernel-grid init: {error}", file=sys.stderr)
        return 1
    return 0
