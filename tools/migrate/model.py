"""What is known of a project. Paths inside it are relative to its folder, and all others are absolute."""

from dataclasses import dataclass, field
from typing import Any


class InitError(Exception):
    """The project cannot be moved as it is. Nothing has been written."""


class Notes(list[str]):
    """What could not be carried over, for the user to read. Each is said once."""

    def add(self, note: str) -> None:
        if note not in self:
            self.append(note)


@dataclass
class Extension:
    """A native module, with the flags that its framework's build command would add."""

    name: str
    suffix: str = ""  # of its file, if that is not Python's usual one
    framework: str = ""  # "torch" or "paddle"
    language: str = ""
    sources: list[str] = field(default_factory=list)
    include_dirs: list[str] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    cxx_flags: list[str] = field(default_factory=list)
    nvcc_flags: list[str] = field(default_factory=list)
    link_flags: list[str] = field(default_factory=list)
    objects: list[str] = field(default_factory=list)
    limited_api: bool = False
    cython_directives: dict[str, Any] = field(default_factory=dict)


@dataclass
class Survey:
    """What setup.py would build."""

    project: dict[str, Any]  # in the shape of pyproject.toml's [project], but `readme` is the text
    extensions: list[Extension] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    data: list[str] = field(default_factory=list)
    package_dir: dict[str, str] = field(default_factory=dict)
    extra_files: dict[str, str] = field(default_factory=dict)
    license_files: list[str] = field(default_factory=list)
    abi3: str = ""  # the Python that the wheel's tag names, such as "3.12"
    cuda_version: str = ""  # that of the toolkit that setup.py was shown, unless it is the default
    toolkit: str = ""  # the folder of that toolkit
    links: dict[str, str] = field(default_factory=dict)  # those that the project needs, each to its target
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Glob:
    patterns: list[str]
    files: list[str] = field(default_factory=list)  # named one by one


@dataclass
class Call:
    """A target of the BUILD file."""

    rule: str
    attributes: dict[str, Any]
