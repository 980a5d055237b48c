"""Reads the device code of an object, a library or a wheel with the pinned cuobjdump."""

import os
import subprocess
import tempfile
import zipfile
import zlib
from pathlib import Path

from .model import DeviceCode, UnreadableError
from .parse import parse

_INSPECTION_SUFFIX = ".kernels.json"
_BINARY_MAGIC = (b"\x7fELF", b"!<arch>\n", b"\x50\xed\x55\xba")  # the last is a fatbin's


def read(path: Path) -> DeviceCode:
    try:
        if path.name.endswith(_INSPECTION_SUFFIX):
            return DeviceCode.from_json(path.read_text())
        with path.open("rb") as file:
            is_binary = file.read(8).startswith(_BINARY_MAGIC)
        return _dump(path) if is_binary else _read_wheel(path)
    except OSError as error:
        raise UnreadableError(error.strerror) from error
    except (zipfile.BadZipFile, zlib.error) as error:
        raise UnreadableError(f"not an object, a library or a sound wheel ({error})") from error


def _read_wheel(path: Path) -> DeviceCode:
    code = DeviceCode()
    with zipfile.ZipFile(path) as wheel, tempfile.TemporaryDirectory() as folder:
        for member in wheel.infolist():
            with wheel.open(member) as file:
                is_binary = file.read(8).startswith(_BINARY_MAGIC)
            if is_binary:
                code.extend(_dump(Path(wheel.extract(member, folder))))
    return code


def _cuobjdump() -> Path:
    runfiles = next(folder for folder in Path(__file__).absolute().parents if folder.suffix == ".runfiles")
    return next(runfiles.glob("*cuda_toolkit/nvidia/*/bin/cuobjdump"))


def _dump(path: Path) -> DeviceCode:
    tool = _cuobjdump()
    result = subprocess.run(
        [tool, "-res-usage", "-elf", "-sass", path.absolute()],
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, "PATH": str(tool.parent), "NVDISASM_PATH": str(tool.parent)},
        check=False,
    )
    if result.returncode != 0:
        if "does not contain device code" in result.stderr + result.stdout:
            return DeviceCode()
        raise UnreadableError(f"cuobjdump failed: {result.stderr.strip()}")
    return parse(result.stdout)
