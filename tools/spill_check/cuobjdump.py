"""Finds and runs cuobjdump."""

import contextlib
import functools
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .model import UnreadableError
from .parse import IMAGE_HEADING

_POLL_SECONDS = 0.2


@functools.cache
def _tool() -> Path:
    """The one that CUOBJDUMP names, else the pinned one of Bazel's runfiles, else that on PATH."""
    runfiles = [folder for folder in Path(__file__).absolute().parents if folder.suffix == ".runfiles"]
    pinned = next((tool for folder in runfiles for tool in folder.glob("*cuda_inspector/nvidia/*/bin/cuobjdump")), None)
    found = shutil.which(os.environ.get("CUOBJDUMP") or pinned or "cuobjdump")
    if not found:
        raise UnreadableError(
            "cuobjdump was not found. Put it on PATH or name it in CUOBJDUMP, with nvdisasm beside it"
        )
    return Path(found).absolute()


@contextlib.contextmanager
def _running(arguments: list[str], path: Path, **options: object) -> Iterator["subprocess.Popen[str]"]:
    folder = str(_tool().parent)
    env = {**os.environ, "PATH": folder, "NVDISASM_PATH": folder}
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        command = [_tool(), *arguments, path.absolute()]
        with subprocess.Popen(command, env=env, stderr=errors, text=True, errors="replace", **options) as process:  # type: ignore[call-overload]
            try:
                yield process
            except BaseException:
                process.kill()
                raise
        errors.seek(0)
        message = errors.read().strip()
    if process.returncode != 0 and "does not contain device code" not in message:
        raise UnreadableError(f"cuobjdump failed: {message or f'status {process.returncode}'}")


def images(path: Path, *views: str) -> Iterator[str]:
    """What cuobjdump prints, one cubin or PTX image at a time, so that the whole is never in memory."""
    with _running(list(views), path, stdout=subprocess.PIPE) as process:
        lines: list[str] = []
        in_fatbin = False
        for line in process.stdout or ():
            if line.startswith("Fatbin ") and IMAGE_HEADING.match(line):
                if in_fatbin:
                    yield "".join(lines)
                lines, in_fatbin = [], True
            lines.append(line)
    if process.returncode == 0 and (
        in_fatbin or any(line.strip() and not line.startswith("member ") for line in lines)
    ):
        yield "".join(lines)


def extract_cubins(path: Path, folder: Path, limit: int) -> list[Path]:
    """Writes a file's cubins into a folder, and lists them in order. One may have overwritten another of its name."""
    with tempfile.TemporaryFile("w+", errors="replace") as listing:
        with _running(["-xelf", "all"], path, stdout=listing, cwd=folder) as process:
            done = False
            while not done:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
                    done = True
                if sum(file.stat().st_size for file in folder.iterdir()) > limit:
                    raise UnreadableError.too_large(limit)
        listing.seek(0)
        return [folder / name for name in re.findall(r"^Extracting ELF file +\d+: (.+)$", listing.read(), re.MULTILINE)]
