"""Serves a setup.py that reads folders above its own, such as `../csrc`.

Its copy stands in a mirror of those folders. Bazel reads nothing above a module, so the project then gets a link to
each neighbouring folder that the build needs.
"""

import contextlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# The links to what lies in `..` go into this folder, those for `../..` into `outside2`, and so on.
_FOLDER = "outside"


@dataclass
class Mirror:
    root: Path  # the project
    top: Path  # stands for /
    links: dict[str, str] = field(default_factory=dict)  # each link that the project needs, to its relative target

    @property
    def copy(self) -> Path:
        """The place for the project's copy."""
        return self.top / self.root.relative_to("/")

    def surround(self) -> None:
        """Makes the folders above the copy, each with links to what the real one holds."""
        self.copy.parent.mkdir(parents=True)
        for inner in [self.root, *self.root.parents][:-1]:
            with contextlib.suppress(PermissionError):
                # With a link to .git, a script's git commands would change the real checkout.
                for name in set(os.listdir(inner.parent)) - {inner.name, ".git"}:
                    (self.top / inner.parent.relative_to("/") / name).symlink_to(inner.parent / name)

    def translate(self, value: Any) -> Any:
        """Makes the paths in JSON relative to the project. One within a string, as in a flag, stays absolute."""
        if isinstance(value, dict):
            return {self.translate(key): self.translate(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.translate(item) for item in value]
        if not isinstance(value, str):
            return value
        if value.startswith(f"{self.top}/"):
            path = self._reached(value.removeprefix(str(self.top)))
            return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)
        # The project's own path may hold any character. What follows it ends where a flag's value would.
        start = f"(?:{re.escape(str(self.root))})?"
        return re.sub(rf"{re.escape(str(self.top))}({start}[^\s,\"']*)", lambda m: str(self._reached(m[1])), value)

    def _reached(self, real: str) -> Path:
        """The path by which the project reaches a file or folder. A folder that holds the project has no link."""
        path = Path(os.path.normpath(real))
        if path.is_relative_to(self.root) or self.root.is_relative_to(path) or not path.exists():
            return path
        level, common = next((i, f) for i, f in enumerate(self.root.parents, 1) if path.is_relative_to(f))
        folder, below = _FOLDER + (str(level) if level > 1 else ""), path.relative_to(common)
        link = f"{folder}/{below.parts[0]}"
        self.links[link] = "../" * (level + 1) + below.parts[0]
        if not os.path.lexists(self.copy / link):
            (self.copy / folder).mkdir(exist_ok=True)
            (self.copy / link).symlink_to(self.links[link])
        return self.root / folder / below
