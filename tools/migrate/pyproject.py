"""Reads pyproject.toml, and sets the build back end in it without disturbing the rest."""

import importlib.metadata
import json
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import tomlkit
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from tomlkit.exceptions import TOMLKitError

from .model import InitError, Notes

_BACKEND = "kernel_grid.backend"
_DISTRIBUTION = "kernel-grid"

# The distributions that provide what each label reads from the Python being built for.
_PROVIDERS = {"numpy": ["numpy"], "paddle": ["paddlepaddle", "paddlepaddle-gpu"], "torch": ["torch"]}


class Pyproject:
    def __init__(self, path: Path) -> None:
        try:
            self._document = tomlkit.parse(path.read_bytes().decode("utf-8-sig") if path.exists() else "")
        except (TOMLKitError, UnicodeError) as error:
            raise InitError(f"{path.name} cannot be read: {error}") from error
        values = self._document.unwrap()
        self.project: dict[str, Any] | None = values.get("project")
        self._build_system: dict[str, Any] = values.get("build-system", {})
        self.backend: str = self._build_system.get("build-backend", "")

    def requirement(self, name: str) -> Requirement | None:
        """What the build required of a distribution before the move."""
        for text in self._build_system.get("requires", []) + self._former_requirements():
            try:
                requirement = Requirement(text)
            except InvalidRequirement as error:
                raise InitError(f"pyproject.toml: {error}") from error
            if canonicalize_name(requirement.name) == name:
                return requirement
        return None

    def _former_requirements(self) -> list[str]:
        lines = [line for line in self._document.as_string().splitlines() if line.startswith("# Before: requires = ")]
        return [text for line in lines for text in tomlkit.parse(line.removeprefix("# Before: ")).unwrap()["requires"]]

    def with_backend(self, labels: set[str], notes: Notes) -> str:
        """The file's new text. What it replaces stays there as comments."""
        if self.backend == _BACKEND:
            return self._document.as_string()
        requires = [_own_requirement(notes)]
        for package, names in _PROVIDERS.items():
            if any(label.startswith(package) for label in labels):
                known = next(filter(None, map(self.requirement, names)), None)
                requires.append(str(known or next(filter(_is_installed, names), names[0])))
        table = self._document.setdefault("build-system", tomlkit.table())
        table.pop("backend-path", None)
        table.update({"requires": requires, "build-backend": _BACKEND})
        former = "".join(f"# Before: {key} = {json.dumps(value)}\n" for key, value in self._build_system.items())
        text = self._document.as_string()
        heading = "[build-system]"
        return text.replace(heading, former + heading, 1) if heading in text else former + text


def _is_installed(name: str) -> bool:
    return any(importlib.metadata.distributions(name=name))


def _own_requirement(notes: Notes) -> str:
    """Names the file that this distribution was installed from, if there is one, so that pip can find it again."""
    for distribution in importlib.metadata.distributions(name=_DISTRIBUTION):
        url = json.loads(distribution.read_text("direct_url.json") or "{}").get("url", "")
        is_local = url.startswith("file:")
        if url.endswith(".whl") and (not is_local or Path(url2pathname(urlparse(url).path)).exists()):
            if is_local:
                notes.add("pyproject.toml names the kernel-grid wheel by its path here. For others, give it a URL.")
            return f"{_DISTRIBUTION} @ {url}"
        notes.add(
            "An isolated build must be able to find kernel-grid: set PIP_FIND_LINKS, or pass --no-build-isolation."
        )
        return f"{_DISTRIBUTION}=={distribution.version.partition('+')[0]}"
    return _DISTRIBUTION
