"""Adds the flags that .bazelrc cannot compute, and starts Bazel."""

import itertools
import os
import sys

from .install import bazel_command
from .mode import bundled_flags, rules_mode
from .paths import workspace
from .revision import local_version

_COMMANDS = {"aquery", "build", "canonicalize-flags", "clean", "config", "coverage", "cquery", "dump", "fetch", "help"}
_COMMANDS |= {"info", "mod", "query", "run", "shutdown", "test", "vendor", "version"}


def with_flags(arguments: list[str]) -> list[str]:
    """Puts our flags right after Bazel's command, so that the user's own override them."""
    position = next((i + 1 for i, argument in enumerate(arguments) if argument in _COMMANDS), None)
    if position is None:
        return arguments
    own = arguments[position : arguments.index("--") if "--" in arguments else None]
    configs = {b for a, b in itertools.pairwise(own) if a == "--config"}
    configs |= {a.partition("=")[2] for a in own if a.startswith("--config=")}

    flags = []
    if "bundled_rules" not in configs and rules_mode() == "bundled":
        flags += bundled_flags(workspace())
    if configs & {"ci", "ci_readonly"}:
        flags.append(f"--@deep_select//:local_version={local_version(workspace())}")
        if cache := os.environ.get("BAZEL_REMOTE_CACHE"):
            flags.append(f"--remote_cache={cache}")
        else:
            print("tools/bazel: BAZEL_REMOTE_CACHE is not set; using no remote cache.", file=sys.stderr)
    return arguments[:position] + flags + arguments[position:]


def main(arguments: list[str]) -> None:
    arguments = with_flags(arguments)
    command = bazel_command()
    # --version must stand alone.
    os.execv(command[0], (command[:1] if arguments == ["--version"] else command) + arguments)
