"""Adds the flags that .bazelrc cannot compute, and starts Bazel."""

import itertools
import os
import re
import signal
import sys
from pathlib import Path

from .errors import note, stop
from .install import bazel_command
from .mode import bundled_flags, rules_mode
from .paths import ROOT, cache_dir, home_is_writable, workspace
from .revision import local_version
from .version import wanted

# The commands that run actions, and so take the flags of sandboxes and caches.
_BUILDING = {"build", "coverage", "run", "test"}
_COMMANDS = _BUILDING | {"aquery", "canonicalize-flags", "clean", "config", "cquery", "dump", "fetch", "help", "info"}
_COMMANDS |= {"mod", "query", "shutdown", "vendor", "version"}


def _position(arguments: list[str]) -> int | None:
    """The index after Bazel's command."""
    return next((i + 1 for i, argument in enumerate(arguments) if argument in _COMMANDS), None)


def _values(arguments: list[str], flag: str) -> set[str]:
    """The values that the user gives a flag of Bazel's."""
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    spaced = {value for name, value in itertools.pairwise(own) if name == flag}
    return spaced | {argument.partition("=")[2] for argument in own if argument.startswith(flag + "=")}


def _is_bundled(arguments: list[str]) -> bool:
    return "bundled_rules" in _values(arguments, "--config") or rules_mode() == "bundled"


def _needs_our_path(folder: Path) -> bool:
    """Whether another module depends on ours, which no registry has, without saying where it is."""
    text = (folder / "MODULE.bazel").read_text(errors="replace") if folder != ROOT else ""
    keys = re.findall(r"""(\w+)\s*=\s*["']deep_select["']""", re.sub("#.*", "", text))
    return "module_name" not in keys and bool(re.search(r"""bazel_dep\([^)]*["']deep_select["']""", text))


def _ci_flags() -> list[str]:
    flags = [f"--@deep_select//:local_version={local_version(workspace())}"]
    if cache := os.environ.get("BAZEL_REMOTE_CACHE"):
        return [*flags, f"--remote_cache={cache}"]
    note("BAZEL_REMOTE_CACHE is not set; using no remote cache.")
    return flags


def _executor() -> str:
    executor = os.environ.get("BAZEL_REMOTE_EXECUTOR")
    if not executor:
        stop("--config=remote needs the service's address. Set BAZEL_REMOTE_EXECUTOR, such as to grpcs://HOST:PORT.")
    return executor


def with_flags(arguments: list[str], bundled: bool | None = None) -> list[str]:
    """Puts our flags right after Bazel's command, so that the user's own override them."""
    position = _position(arguments)
    if position is None:
        return arguments
    configs = _values(arguments, "--config")
    builds = arguments[position - 1] in _BUILDING

    startup, flags = [], []
    if _needs_our_path(workspace()):
        flags.append(f"--override_module=deep_select={ROOT}")
    if "bundled_rules" not in configs and (_is_bundled(arguments) if bundled is None else bundled):
        flags += bundled_flags(workspace(), builds)
    if configs & {"ci", "ci_readonly"}:
        flags += _ci_flags()
    if "remote" in configs:
        if not _values(arguments, "--remote_executor"):
            flags.append(f"--remote_executor={_executor()}")
        if workspace() != ROOT:
            startup.append(f"--bazelrc={ROOT}/tools/launcher/remote.bazelrc")
    if builds and not home_is_writable():
        flags.append(f"--disk_cache={cache_dir()}/disk")  # .bazelrc puts it under HOME.
    return startup + arguments[:position] + flags + arguments[position:]


def main(arguments: list[str]) -> None:
    """Replaces this process by Bazel."""
    try:
        # The repository rules find the cache by these variables.
        if not os.environ.get("HOME") or os.environ.get("XDG_CACHE_HOME"):
            os.environ["XDG_CACHE_HOME"] = str(cache_dir().parent)
        bundled = _is_bundled(arguments)
        arguments = with_flags(arguments, bundled)
        command = bazel_command(wanted(workspace(), bundled))
        # --version must stand alone.
        os.execv(command[0], (command[:1] if arguments == ["--version"] else command) + arguments)
    except KeyboardInterrupt:
        note("interrupted. Run it again; an unfinished install starts afresh.")
        sys.exit(128 + signal.SIGINT)
    except OSError as error:
        stop(f"{error.filename or 'could not start Bazel'}: {error.strerror}. Mend or remove it, and run this again.")
