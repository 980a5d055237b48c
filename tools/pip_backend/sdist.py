"""Packs the sources."""

import email
import fnmatch
import gzip
import io
import os
import re
import subprocess
import tarfile
from pathlib import Path

from ..launcher.revision import REVISION_FILE
from .bazel import built
from .project import Project, current_project
from .settings import ConfigSettings

# What builds leave in a project, whether or not .gitignore knows of it. A leading slash means the top folder only.
_PRODUCTS = [".git", "__pycache__", "*.egg-info", "*.abi3.so", "*.cpython-*.so", "*_pd_.so"]
_PRODUCTS += ["/bazel-*", "/build", "/dist", "/user.bazelrc", "/MODULE.bazel.lock"]


def _matches(path: Path, patterns: list[str]) -> bool:
    """As git does, this compares a pattern that has a slash with the whole path, and any other with the last name."""
    return any(fnmatch.fnmatchcase(str(path) if "/" in p else path.name, p.lstrip("/")) for p in patterns)


def _walk(root: Path, path: Path, ignored: list[str], kept: list[str]) -> list[str]:
    if _matches(path, _PRODUCTS) or (_matches(path, ignored) and not _matches(path, kept)):
        return []
    if not (root / path).is_dir():
        return [str(path)] if (root / path).exists() else []
    if (root / path / "pyvenv.cfg").exists():
        return []
    return [file for name in sorted(os.listdir(root / path)) for file in _walk(root, path / name, ignored, kept)]


def _git_files(root: Path, *options: str) -> list[Path]:
    listing = subprocess.check_output(["git", "ls-files", "-z", *options], cwd=root, text=True)
    return [Path(name) for name in listing.split("\0") if name]


def source_files(root: Path) -> list[str]:
    """The files that git does not ignore. A link to a folder counts as that folder's files."""
    # Where git cannot be asked, only the top .gitignore is read.
    lines = (root / ".gitignore").read_text().splitlines() if (root / ".gitignore").exists() else []
    patterns = [line.strip().rstrip("/") for line in lines if line.strip() and not line.startswith("#")]
    ignored, kept = [p for p in patterns if p[:1] != "!"], [p[1:] for p in patterns if p[:1] == "!"]
    if not (root / ".git").exists():
        return [file for name in sorted(os.listdir(root)) for file in _walk(root, Path(name), ignored, kept)]

    def is_product(path: Path) -> bool:
        return any(_matches(part, _PRODUCTS) or (root / part / "pyvenv.cfg").exists() for part in [path, *path.parents])

    paths = _git_files(root, "--cached", "--recurse-submodules")
    paths += [path for path in _git_files(root, "--others", "--exclude-standard") if not is_product(path)]
    linked = [file for path in paths if (root / path).is_dir() for file in _walk(root, path, ignored, kept)]
    return sorted([str(path) for path in paths if (root / path).is_file()] + linked)


def _pkg_info(project: Project) -> bytes:
    if not project.own_wheel:
        with built(project, project.target + ".metadata") as (file,):
            return file.read_bytes()
    version = re.findall(r'version = "(.+?)"', (project.root / "MODULE.bazel").read_text())[0]
    version += project.revision and f"+{project.revision}"
    # Before version 2.2, a wheel may have fields that its sdist lacks.
    return f"Metadata-Version: 2.1\nName: {project.own_wheel}\nVersion: {version}\n".encode()


def build_sdist(sdist_directory: str, config_settings: ConfigSettings = None) -> str:
    project = current_project(config_settings)
    root, pkg_info = project.root, _pkg_info(project)
    about = email.message_from_bytes(pkg_info)
    stem = f"{re.sub(r'[-_.]+', '_', about['Name']).lower()}-{about['Version']}"
    members = {file: ((root / file).read_bytes(), os.access(root / file, os.X_OK)) for file in source_files(root)}
    members["PKG-INFO"] = (pkg_info, False)
    if project.revision or project.own_wheel:
        members[REVISION_FILE] = (f"{project.revision}\n".encode(), False)

    path = Path(sdist_directory, f"{stem}.tar.gz")
    with gzip.GzipFile(path, "wb", mtime=0) as stream, tarfile.open(fileobj=stream, mode="w") as archive:
        for file, (data, executable) in members.items():
            info = tarfile.TarInfo(f"{stem}/{file}")
            info.size, info.mode = len(data), 0o755 if executable else 0o644
            archive.addfile(info, io.BytesIO(data))
    return path.name
