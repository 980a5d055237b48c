"""Packs the sources."""

import fnmatch
import gzip
import io
import os
import re
import subprocess
import tarfile
from pathlib import Path

from ..launcher.paths import ROOT
from ..launcher.revision import REVISION_FILE, local_version
from .settings import ConfigSettings, parse


def source_files(root: Path) -> list[str]:
    """The files that git does not ignore. A link to a folder counts as that folder's files."""
    # Without git, .gitignore is read in its simplest sense, as patterns for a file's own name.
    ignored = [Path(line).name for line in (root / ".gitignore").read_text().split()]

    def walk(path: Path) -> list[str]:
        if not path.is_dir():
            return [str(path.relative_to(root))]
        kept = [name for name in sorted(os.listdir(path)) if not any(fnmatch.fnmatch(name, p) for p in ignored)]
        return [file for name in kept for file in walk(path / name)]

    if not (root / ".git").exists():
        return walk(root)
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    paths = [root / name for name in subprocess.check_output(command, cwd=root, text=True).split("\0") if name]
    return sorted(name for path in paths if path.exists() for name in walk(path))


def build_sdist(sdist_directory: str, config_settings: ConfigSettings = None) -> str:
    name = parse(config_settings).wheel
    revision = local_version(ROOT)
    version = re.findall(r'version = "(.+?)"', (ROOT / "MODULE.bazel").read_text())[0] + (revision and f"+{revision}")
    members = {file: ((ROOT / file).read_bytes(), os.access(ROOT / file, os.X_OK)) for file in source_files(ROOT)}
    members[REVISION_FILE] = (f"{revision}\n".encode(), False)
    # Before version 2.2, a wheel may have fields that its sdist lacks.
    members["PKG-INFO"] = (f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n".encode(), False)

    path = Path(sdist_directory, f"{name}-{version}.tar.gz")
    with gzip.GzipFile(path, "wb", mtime=0) as stream, tarfile.open(fileobj=stream, mode="w") as archive:
        for file, (data, executable) in members.items():
            info = tarfile.TarInfo(f"{name}-{version}/{file}")
            info.size, info.mode = len(data), 0o755 if executable else 0o644
            archive.addfile(info, io.BytesIO(data))
    return path.name
