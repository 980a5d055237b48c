"""Merges pyproject.toml with the attributes of kernel_wheel, and writes the files of a wheel's .dist-info folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pyproject_metadata import ConfigurationError, License, StandardMetadata

from .version_file import version_in

_README_TYPES = {".md": "text/markdown", ".rst": "text/x-rst"}


@dataclass(frozen=True)
class Metadata:
    name: str  # as file names spell it
    version: str
    files: dict[str, bytes]  # by their paths in the .dist-info folder


def read_metadata(spec: dict[str, Any]) -> Metadata:
    """`spec` comes from wheel_metadata.bzl. It ends the program with a message if the metadata is faulty."""
    folder = Path(spec["pyproject"]).parent if spec["pyproject"] else Path(spec["folder"])
    try:
        standard = StandardMetadata.from_pyproject({"project": _project(spec)}, folder, allow_extra_keys=False)
        core = bytes(standard.as_rfc822())
    except (ConfigurationError, InvalidVersion, UnicodeError, tomli.TOMLDecodeError) as error:
        hint = " Name the file in the `readme` or `license_files` of kernel_wheel." if "not found" in str(error) else ""
        raise SystemExit(f"The wheel's metadata ({spec['pyproject'] or 'kernel_wheel'}): {error}.{hint}") from error

    licenses = {name: Path(path) for name, path in spec["licenses"].items()}
    licenses |= {path.as_posix(): folder / path for path in standard.license_files or []}
    if isinstance(standard.license, License) and standard.license.file:
        licenses[standard.license.file.name] = standard.license.file
    files = {"METADATA": core} | {f"licenses/{name}": path.read_bytes() for name, path in licenses.items()}
    if entry_points := _entry_points(standard):
        files["entry_points.txt"] = entry_points.encode()
    return Metadata(canonicalize_name(standard.name).replace("-", "_"), str(standard.version), files)


def _text(path: str) -> str:
    return Path(path).read_text(encoding="utf-8-sig")


def _project(spec: dict[str, Any]) -> dict[str, Any]:
    """The [project] table. Attributes of the rule replace what pyproject.toml says, and defaults fill what is left."""
    project = spec["defaults"] | (tomli.loads(_text(spec["pyproject"])).get("project", {}) if spec["pyproject"] else {})
    if spec["version_file"]:
        project["version"] = version_in(_text(spec["version_file"]))
        if not project["version"]:
            raise ConfigurationError(f"{spec['version_file']} assigns no string to __version__")
    if spec["readme"]:
        # A file with no telling suffix has always been taken for Markdown.
        suffix = Path(spec["readme"]).suffix.lower()
        content_type = "text/plain" if suffix == ".txt" else _README_TYPES.get(suffix, "text/markdown")
        project["readme"] = {"text": _text(spec["readme"]), "content-type": content_type}
    project |= spec["project"]

    # The attributes give the licence texts as files, and a wheel can do without a readme.
    if missing := [key for key in project.pop("dynamic", []) if key not in {*project, "license-files", "readme"}]:
        advice = "Give it in kernel_wheel, as an attribute or in `metadata`, or take it out of `dynamic`"
        raise ConfigurationError(f"'{missing[0]}' is dynamic, but nothing gives it. {advice}")
    if not project.get("name"):
        raise ConfigurationError("the project has no name")
    if "version" in project:
        version = Version(str(project["version"]))
        local = ".".join(filter(None, [version.local, *spec["local_version"]]))
        project["version"] = version.public + (f"+{local}" if local else "")
    return project


def _entry_points(standard: StandardMetadata) -> str:
    groups = standard.entrypoints | {"console_scripts": standard.scripts, "gui_scripts": standard.gui_scripts}
    return "\n".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in sorted(entries.items()))
        for group, entries in sorted(groups.items())
        if entries
    )
