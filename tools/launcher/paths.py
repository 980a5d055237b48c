"""Where the repository and the user's cache are."""

import os
import tempfile
from pathlib import Path

from .errors import stop

ROOT = Path(__file__).resolve().parents[2]


def cache_dir() -> Path:
    """The folder for all that outlives a checkout. third_party/repositories/common.bzl finds the same one."""
    remedy = "Set XDG_CACHE_HOME to a folder that you can write to."
    base = os.environ.get("XDG_CACHE_HOME") or (home() and f"{home()}/.cache")
    if not base:
        stop(f"HOME is not set, so there is no place for the cache. {remedy}")
    path = Path(base, "deep_select").absolute()
    if reason := why_unwritable(path):
        stop(f"cannot write to {path} ({reason}). {remedy}")
    return path


def home() -> str:
    """HOME, or else the account's folder. Empty for a user with neither, as in some containers."""
    folder = os.path.expanduser("~") if os.environ.get("HOME") != "" else ""
    return "" if folder == "~" else folder


def home_is_writable() -> bool:
    return bool(home()) and os.path.isdir(home()) and os.access(home(), os.W_OK)


def why_unwritable(folder: Path) -> str | None:
    """Makes the folder if need be."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return error.strerror
    return None


def workspace() -> Path:
    """The module that Bazel will build: ours, or one that depends on it."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "MODULE.bazel").exists()), ROOT)
