"""Reads the device code of an object, a library or a wheel."""

import lzma
import mmap
import shutil
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from . import cuobjdump
from .elf import BINARY_MAGIC, check_whole
from .model import MEBIBYTE, DeviceCode, UnreadableError
from .parse import image_arch, image_kind, parse
from .screen import clean_kernels

DEFAULT_LIMIT = 4096 * MEBIBYTE

_INSPECTION_SUFFIX = ".kernels.json"
_BINARY_SUFFIXES = (".a", ".cubin", ".fatbin", ".o", ".so")
_MAGIC_BYTES = max(map(len, BINARY_MAGIC))
_EVERY_VIEW = ("-res-usage", "-elf", "-sass")
# What zipfile raises for a damaged archive, an encrypted member, or an unknown method of compression.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)
_MANY_CUBINS = 20  # Fewer are read too soon for progress to be worth a line.
_PROGRESS_SECONDS = 2


def read(path: Path, limit: int = DEFAULT_LIMIT) -> DeviceCode:
    """`limit` caps the bytes unpacked from a wheel, and again those of the cubins of each binary."""
    try:
        if path.name.endswith(_INSPECTION_SUFFIX):
            return DeviceCode.from_json(path.read_text())
        with path.open("rb") as file:
            is_binary = file.read(_MAGIC_BYTES).startswith(BINARY_MAGIC)
        return _read_binary(path, path.name, limit) if is_binary else _read_wheel(path, limit)
    except OSError as error:
        raise UnreadableError(error.strerror) from error


def _read_wheel(path: Path, limit: int) -> DeviceCode:
    try:
        wheel = zipfile.ZipFile(path)
    except _ZIP_ERRORS as error:
        raise UnreadableError(f"not an object, a library or a sound wheel ({error})") from error
    code, unpacked = DeviceCode(), 0
    with wheel, tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "member")
        for member in wheel.infolist():
            try:
                # zipfile gives no more bytes than a member declares.
                unpacked += member.file_size
                if unpacked > limit:
                    raise UnreadableError.too_large(limit)
                if _unpack(wheel, member, copy):
                    code.extend(_read_binary(copy, member.filename, limit))
            except UnreadableError as error:
                raise UnreadableError(f"{member.filename}: {error}") from error
    return code


def _unpack(wheel: zipfile.ZipFile, member: zipfile.ZipInfo, copy: Path) -> bool:
    """Returns whether the member is a binary. Each is read whole, since damage may be what hides that it is one."""
    try:
        with wheel.open(member) as source, copy.open("w+b") as target:
            shutil.copyfileobj(source, target)
            target.seek(0)
            start = target.read(_MAGIC_BYTES)
    except _ZIP_ERRORS as error:
        raise UnreadableError(f"it cannot be unpacked ({error or 'the wheel ends within it'})") from error
    if start.startswith(BINARY_MAGIC):
        return True
    if member.filename.endswith(_BINARY_SUFFIXES) and any(magic.startswith(start) for magic in BINARY_MAGIC):
        raise UnreadableError(f"it is cut short: it has {len(start)} bytes")
    return False


def _read_binary(path: Path, name: str, limit: int) -> DeviceCode:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        check_whole(data)
    images = list(cuobjdump.images(path, "-res-usage"))
    count = sum(image_kind(image) == "elf" for image in images)
    code, shown = DeviceCode(), 0.0
    for done, part in enumerate(_read_images(path, images, limit), 1):
        code.extend(DeviceCode([replace(kernel, file=name) for kernel in part.kernels], part.ptx_archs))
        if count >= _MANY_CUBINS and (done == len(images) or time.monotonic() - shown > _PROGRESS_SECONDS):
            print(f"spill_check: {name}: read {done} of {len(images)} images", file=sys.stderr, flush=True)
            shown = time.monotonic()
    return code


def _read_images(path: Path, images: list[str], limit: int) -> Iterator[DeviceCode]:
    """The code of each image of a binary, given what `cuobjdump -res-usage` says of each."""
    if not images:
        return
    with tempfile.TemporaryDirectory() as folder:
        cubins = cuobjdump.extract_cubins(path, Path(folder), limit)
        # A bare cubin is in no fatbin, and cubins with line information may share a name. Both take the slow way.
        if not all(map(image_kind, images)) or len(set(cubins)) != [*map(image_kind, images)].count("elf"):
            yield from map(parse, cuobjdump.images(path, *_EVERY_VIEW))
            return
        for image in images:
            yield _read_cubin(cubins.pop(0), image) if image_kind(image) == "elf" else parse(image)


def _read_cubin(cubin: Path, image: str) -> DeviceCode:
    arch = image_arch(image)
    kernels = clean_kernels(cubin.read_bytes(), arch, image)
    if kernels is None:
        # Only the fatbin knows that code is for a family, such as sm_100f.
        kernels = [replace(k, arch=arch) for k in parse("".join(cuobjdump.images(cubin, *_EVERY_VIEW))).kernels]
    return DeviceCode(kernels)
