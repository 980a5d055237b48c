"""The project's files, and short globs for sets of them."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from .model import Glob


def is_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")


def is_left_out(root: Path, path: Path) -> bool:
    """Whether a file or folder is no part of the project's sources."""
    is_bazel_link = path.parent == root and path.name.startswith("bazel-") and path.is_symlink()
    is_special = not (path.is_symlink() or path.is_dir() or path.is_file())
    return is_bazel_link or is_special or path.name == "__pycache__" or is_environment(path)


def project_files(root: Path) -> list[str]:
    """Links to folders are followed, as a glob does, unless they lead back up."""
    files = []
    for folder, folders, names in os.walk(root, followlinks=True):
        here = Path(folder)
        folders[:] = [
            name
            for name in folders
            if name != ".git"
            and not is_left_out(root, here / name)
            and not here.resolve().is_relative_to((here / name).resolve())
        ]
        files += [str((here / name).relative_to(root)) for name in names]
    return sorted(files)


def cover(wanted: Iterable[str], everything: Iterable[str]) -> Glob:
    """Patterns that match exactly the wanted files today, and so will match new files of the same kind beside them."""
    chosen = set(wanted)
    # For each suffix, the folders that hold a file of it that is not wanted: directly, or at any depth.
    beside: dict[str, set[PurePosixPath]] = defaultdict(set)
    above: dict[str, set[PurePosixPath]] = defaultdict(set)
    for other in map(PurePosixPath, set(everything) - chosen):
        beside[other.suffix].add(other.parent)
        above[other.suffix].update(other.parents)

    patterns, files = set(), []
    for file in map(PurePosixPath, sorted(chosen)):
        # Never the top folder, where Bazel puts links to its own output.
        folders = list(reversed(file.parents))[1:]
        whole = next((folder for folder in folders if folder not in above[file.suffix]), None)
        if file.suffix and whole:
            patterns.add(f"{whole}/**/*{file.suffix}")
        elif file.suffix and folders and file.parent not in beside[file.suffix]:
            patterns.add(f"{file.parent}/*{file.suffix}")
        else:
            files.append(str(file))
    return Glob(sorted(patterns), files)
