"""An editable install: Python imports the project's own files, and what the build makes is put beside them."""

import json
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ..wheel_packer.archive import write_wheel
from .bazel import built, wheel_among
from .project import current_project
from .settings import ConfigSettings

# A package whose folder has another name is imported through a link in this folder of the project.
_LINKS = "build/editable"


@dataclass(frozen=True)
class _Layout:
    root: Path
    spec: dict[str, Any]  # as gated_wheel.bzl writes it

    def home(self, member: str) -> Path:
        """Where a member of the wheel belongs in the source tree."""
        base, path = self.root / self.spec["metadata"]["folder"], PurePosixPath(member)
        for package, folder in sorted(self.spec["package_dir"].items(), key=lambda item: -len(item[0])):
            if path.is_relative_to(package.replace(".", "/")):
                return base / folder / path.relative_to(package.replace(".", "/"))
        return base / path

    def is_source(self, member: str) -> bool:
        return member in self.spec["files"] and self.root / self.spec["files"][member] == self.home(member)

    def search_folder(self, top: str) -> Path:
        """A folder in which Python finds a top-level package or module of the source tree."""
        home = self.home(top)
        if home.name == top:
            return home.parent
        link = self.root / _LINKS / top
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(home)
        return link.parent


def _top(member: str) -> str:
    return member.partition("/")[0]


def _put(path: Path, data: bytes) -> None:
    if path.is_file() and path.read_bytes() == data:
        return
    # A running process may have the old module mapped, so that is replaced and not overwritten.
    path.parent.mkdir(parents=True, exist_ok=True)
    fresh = path.with_name(f".{path.name}.{os.getpid()}")
    fresh.write_bytes(data)
    fresh.replace(path)


def make_editable(wheel: Path, spec: dict[str, Any], root: Path, destination: Path) -> None:
    """Writes a wheel that has, in place of the project's packages, a .pth file that points at their sources."""
    layout = _Layout(root, spec)
    with zipfile.ZipFile(wheel) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    live = {_top(name) for name in members if layout.is_source(name)}
    in_tree = [name for name in members if _top(name) in live]
    for name in in_tree:
        if layout.home(name) != layout.home(_top(name)) / PurePosixPath(name).relative_to(_top(name)):
            raise SystemExit(f"No editable install is possible: package_dir puts {name} outside its parent package.")
    for name in in_tree:
        data = members.pop(name)
        if not layout.is_source(name) and not name.endswith("/py.typed"):
            _put(layout.home(name), data)

    dist_info = next(_top(name) for name in members if _top(name).endswith(".dist-info"))
    folders = sorted({f"{layout.search_folder(top)}\n" for top in live})
    members[f"_{dist_info.partition('-')[0]}_editable.pth"] = "".join(folders).encode()
    write_wheel(destination, dist_info, members)


def build_editable(
    wheel_directory: str, config_settings: ConfigSettings = None, metadata_directory: str | None = None
) -> str:
    project = current_project(config_settings)
    with built(project, project.target, "--output_groups=+spec") as files:
        wheel = wheel_among(files, project.target)
        spec = json.loads(next(file for file in files if file.name.endswith(".spec.json")).read_bytes())
        make_editable(wheel, spec, project.root, Path(wheel_directory, wheel.name))
    return wheel.name
