"""Where the repository and the user's cache are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def cache_dir() -> Path:
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "deep_select"
    path.mkdir(parents=True, exist_ok=True)
    return path


def workspace() -> Path:
    """The module that Bazel will build: ours, or one that depends on it."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "MODULE.bazel").exists()), ROOT)
