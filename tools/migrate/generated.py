"""The files that setup.py makes and the build needs. They become part of the project."""

import os
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from .extensions import Context
from .model import InitError

_LONGEST_LIST = 300  # characters


def listed(files: Iterable[str]) -> str:
    """The names, as far as they fit in a few lines."""
    return textwrap.shorten(", ".join(files), _LONGEST_LIST, break_on_hyphens=False)


def _is_in_project(file: str, context: Context) -> bool:
    return (context.root / file).exists() or any(map(Path(file).is_relative_to, context.survey.links))


def _links_to_originals(new: dict[str, bytes], context: Context) -> dict[str, str]:
    """For each new file that only repeats one of the same name, a link's way to that one. A copy would grow stale."""
    namesakes = defaultdict(list)
    for file in context.files:
        namesakes[os.path.basename(file)].append(file)
    links = {}
    for file, data in new.items():
        candidates = (other for other in namesakes[os.path.basename(file)] if _is_in_project(other, context))
        if data and (original := next((c for c in candidates if (context.copy / c).read_bytes() == data), None)):
            links[file] = os.path.relpath(original, os.path.dirname(file) or ".")
    return links


def generated(context: Context) -> tuple[dict[str, bytes], dict[str, str]]:
    """The files to write, and the links to make. A file that the project already has is left as it is."""
    root, copy, notes = context.root, context.copy, context.notes
    made = {file: (copy / file).read_bytes() for file in sorted(context.used) if (copy / file).is_file()}
    new = {file: data for file, data in made.items() if not _is_in_project(file, context)}
    for file in new:
        if checkout := next((f for f in Path(file).parents[:-1] if (copy / f / ".git").exists()), None):
            raise InitError(f"setup.py checks out {checkout}. Do that first, as with `git submodule update --init`.")
    links = _links_to_originals(new, context)
    new = {file: data for file, data in new.items() if file not in links}
    if links:
        notes.add(f"setup.py copies files to {listed(links)}. Links to the originals take their place.")
    if new:
        notes.add(f"setup.py generates {listed(new)}. Today's are written once, so commit them, or add a genrule.")
    if changed := [
        file for file, data in made.items() if (root / file).is_file() and (root / file).read_bytes() != data
    ]:
        notes.add(f"setup.py rewrites {listed(changed)}. The build takes the project's files as they are.")
    return new, links
