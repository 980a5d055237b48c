"""Follows the #include lines of an extension, to learn which headers and libraries it uses.

Conditions are not evaluated, so it may find more than a compile reads, but never fewer that are named outright.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from .model import Glob

HEADER_SUFFIXES = {".cuh", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl"}

_INCLUDE = re.compile(r"""^[ \t]*(?:#[ \t]*include|cdef[ \t]+extern[ \t]+from)[ \t]*["'<]+([^"'>\n]+)""", re.MULTILINE)


@dataclass
class Included:
    own: set[str] = field(default_factory=set)  # the project's files
    outside: set[str] = field(default_factory=set)  # as they are spelled
    above: set[str] = field(default_factory=set)  # the files that a path such as "../a.h" reaches above the project


def scan(root: Path, sources: list[str], folders: list[str]) -> Included:
    found, waiting = Included(), list(sources)
    while waiting:
        source = waiting.pop()
        text = (root / source).read_text(errors="replace") if (root / source).is_file() else ""
        for name in _INCLUDE.findall(text):
            candidates = (
                os.path.normpath(os.path.join(folder, name)) for folder in (os.path.dirname(source), *folders)
            )
            path = next((p for p in candidates if not p.startswith("/") and (root / p).is_file()), None)
            if not path:
                found.outside.add(name)
            elif path.startswith("../"):
                found.above.add(path)
            elif path not in found.own:
                found.own.add(path)
                waiting.append(path)
    return found


def header_globs(headers: set[str], folders: list[str], everything: list[str]) -> Glob:
    """All headers below each of the folders that holds one in use, so that a new header needs no new line."""
    kinds = {PurePosixPath(header) for header in headers if PurePosixPath(header).suffix in HEADER_SUFFIXES}
    bases = {PurePosixPath(folder) for folder in folders} | {header.parent for header in kinds}
    # Never the top folder, where Bazel puts links to its own output.
    tops = {next((f for f in list(reversed(header.parents))[1:] if f in bases), None) for header in kinds}
    patterns = {f"*{header.suffix}" for header in kinds if len(header.parts) == 1}
    for file in map(PurePosixPath, everything):
        if file.suffix in HEADER_SUFFIXES:
            patterns |= {f"{top}/**/*{file.suffix}" for top in tops.intersection(file.parents)}
    # An included source is named alone. A pattern would make every compile depend on every source.
    return Glob(sorted(patterns), sorted(headers - {str(header) for header in kinds}))
