"""Learns what a setup.py would build. That runs in a copy of the project, since it may write or delete files."""

import contextlib
import hashlib
import importlib.util
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .model import Extension, InitError, Survey
from .neighbours import Mirror
from .tree import is_left_out, project_files

# The pinned toolkit for each major version of CUDA.
_TOOLKITS = {"12": "12.9", "13": "13.0"}
_DEFAULT_TOOLKIT = _TOOLKITS["13"]
_SHOWN_LINES = 12


def _toolkit_version() -> str:
    """A module must use the major version of CUDA that its framework was built with."""
    for package, file in (("torch", "version.py"), ("paddle", "version/__init__.py")):
        spec = importlib.util.find_spec(package)
        path = Path(spec.origin).parent / file if spec and spec.origin else None
        if (
            path
            and path.exists()
            and (cuda := re.search(r"^cuda\b.*= *'(\d+)\.|^cuda_version *= *'(\d+)\.", path.read_text(), re.M))
        ):
            return _TOOLKITS.get(cuda[1] or cuda[2], _DEFAULT_TOOLKIT)
    return _DEFAULT_TOOLKIT


def _run_probe(mirror: Mirror, toolkit: Path, version: str) -> str:
    output = toolkit.with_name("survey.json")
    command = [sys.executable, "-B", str(Path(__file__).with_name("probe.py")), str(output), str(toolkit), version]
    done = subprocess.run(
        command, cwd=mirror.copy, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False
    )
    if output.exists():
        return output.read_text()
    log = (done.stdout + done.stderr).replace(str(mirror.top), "").strip()
    if missing := re.search(r"^ModuleNotFoundError: No module named '([\w.]+)'\Z", log, re.MULTILINE):
        raise InitError(f"setup.py imports {missing[1]}. Install that for {sys.executable}, and run this again.")
    if building := re.search(r"WouldCompileError: (.*)\Z", log):
        raise InitError(f"setup.py leaves the build to another tool, so it cannot tell what is built: {building[1]}.")
    tail = "\n".join(log.splitlines()[-_SHOWN_LINES:])
    raise InitError(f"setup.py {'failed' if done.returncode else 'did not call setup()'}.\n{tail}".strip())


def _originals(root: Path, digests: dict[str, str]) -> dict[str, str]:
    """For each file that setup.py made as a copy of one in the same folder, that one. So it chooses by platform."""
    found = {}
    for path, digest in digests.items():
        folder = (root / path).parent
        if not (root / path).exists() and folder.is_dir():
            twins = [f for f in sorted(folder.glob(f"*{Path(path).suffix}")) if f.is_file() and f.stat().st_size]
            for twin in twins:
                if hashlib.sha256(twin.read_bytes()).hexdigest() == digest:
                    found[path] = str(twin.relative_to(root))
    return found


@contextlib.contextmanager
def surveyed(root: Path) -> Iterator[tuple[Survey, Path]]:
    """Gives the survey, and the copy as setup.py left it."""
    with tempfile.TemporaryDirectory(prefix="kernel-grid-") as folder:
        scratch = Path(folder).resolve()
        mirror, toolkit, version = Mirror(root, scratch / "mirror"), scratch / "cuda", _toolkit_version()
        copy = mirror.copy
        mirror.surround()
        shutil.copytree(
            root, copy, symlinks=True, ignore=lambda d, names: [n for n in names if is_left_out(root, Path(d, n))]
        )
        facts = mirror.translate(json.loads(_run_probe(mirror, toolkit, version)))
        originals = _originals(root, facts.pop("digests"))
        extensions = [Extension(**extension) for extension in facts.pop("extensions")]
        for extension in extensions:
            extension.sources = [originals.get(source, source) for source in extension.sources]
        survey = Survey(**facts, extensions=extensions, toolkit=str(toolkit), links=mirror.links)
        if version != _DEFAULT_TOOLKIT and any(extension.framework for extension in extensions):
            survey.cuda_version = version

        present = set(project_files(copy))
        if gone := [file for file in survey.modules + survey.data if file not in present]:
            survey.notes.append(f"These files exist only while setup.py runs, and are not packed: {', '.join(gone)}.")
        survey.modules = [file for file in survey.modules if file in present]
        survey.data = [file for file in survey.data if file in present]
        yield survey, copy
