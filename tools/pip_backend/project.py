"""The project that pip is building: this repository, or one that uses its rules."""

import email
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..launcher.paths import ROOT
from ..launcher.revision import local_version
from .settings import ConfigSettings, parse

# The one wheel of ours that has no folder in python/.
TOOLS_WHEEL = "kernel_grid"

_DEFAULTS = {"wheel": "//:wheel", "git-version": False}


@dataclass(frozen=True)
class Project:
    root: Path
    target: str  # the kernel_wheel
    flags: list[str]
    revision: str  # the local version, if the project wants one
    own_wheel: str = ""  # the distribution's name, if the project is this repository


def current_project(config_settings: ConfigSettings) -> Project:
    """A back end's hooks run in the project's folder."""
    root, settings = Path.cwd().resolve(), parse(config_settings)
    if root == ROOT:
        name = _own_wheel(settings.wheel)
        target, revision = "//:tools_wheel" if name == TOOLS_WHEEL else f"//:{name}_wheel", local_version(root)
    else:
        name, options = "", _options(root)
        target, revision = settings.wheel or options["wheel"], local_version(root) if options["git-version"] else ""

    flags = [f"--config={group}" for group in settings.config.split()]
    # Another project's .bazelrc may choose architectures, and then an empty flag would undo that.
    if settings.cuda_archs or name:
        flags.append(f"--@deep_select//:cuda_archs={settings.cuda_archs}")
    if settings.cuda_version:
        flags.append(f"--@deep_select//:cuda_version={settings.cuda_version}")
    if revision or name:
        flags.append(f"--@deep_select//:local_version={revision}")
    return Project(root, target, flags + shlex.split(settings.flags), revision, name)


def _own_wheel(asked: str) -> str:
    # A source distribution builds the wheel that it is named after.
    about = ROOT / "PKG-INFO"
    name = asked or (email.message_from_string(about.read_text())["Name"] if about.exists() else "deep_select")
    wheels = sorted(folder.name for folder in (ROOT / "python").iterdir() if (folder / folder.name).is_dir())
    if name.replace("-", "_") not in [*wheels, TOOLS_WHEEL]:
        raise SystemExit(f"Unknown wheel '{name}'. Choose from {', '.join([*wheels, TOOLS_WHEEL])}.")
    return name.replace("-", "_")


def _options(root: Path) -> dict[str, Any]:
    """The table [tool.kernel-grid] of pyproject.toml."""
    if not (root / "MODULE.bazel").exists():
        raise SystemExit(f"{root} has no MODULE.bazel. `kernel-grid init` writes one from a setup.py.")
    # Imported late, because building this repository on Python 3.10 needs no parser.
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    given = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8")).get("tool", {}).get("kernel-grid", {})
    for key, value in given.items():
        if type(value) is not type(_DEFAULTS.get(key)):
            allowed = 'wheel = "//a:label" and git-version = true or false'
            raise SystemExit(f"pyproject.toml: [tool.kernel-grid] has {key} = {value!r}, but takes only {allowed}.")
    return _DEFAULTS | given
