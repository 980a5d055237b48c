"""Reads the header of one GGUF file.

The ``gguf`` package has a reader, but it takes seconds for a vocabulary, refuses a file with the newest types, and
reports a damaged one by whatever error NumPy happens to raise.
"""

import math
import struct
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from .._qtypes import QTYPES, QType

_MAGIC = b"GGUF"
_VERSIONS = (2, 3)
_DEFAULT_ALIGNMENT = 32
_MAX_DIMENSIONS = 4

# The kinds of metadata values: numbers by their `struct` letters, strings, and arrays.
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_STRING, _ARRAY = 8, 9
_MAX_ARRAY_DEPTH = 8


class StoredTensor(NamedTuple):
    path: Path
    offset: int  # from the start of the file
    qtype: QType
    shape: tuple[int, ...]  # in elements, with the contiguous dimension last

    @property
    def size(self) -> int:
        return self.qtype.bytes_of(math.prod(self.shape))


class Header(NamedTuple):
    metadata: dict[str, Any]
    tensors: dict[str, StoredTensor]


class _Cursor:
    """Reads fields, and never more bytes than the file has, whatever a length claims."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        self.position, self.size = 0, path.stat().st_size

    def damaged(self, cause: str) -> ValueError:
        return ValueError(f"{self._path} is damaged: {cause}")

    def expect(self, count: int) -> None:
        if count > self.size - self.position:
            raise ValueError(
                f"{self._path} is cut short or damaged: its header needs {count} more bytes at byte {self.position}, "
                f"and the file has {self.size}"
            )

    def take(self, count: int) -> bytes:
        self.expect(count)
        self.position += count
        return self._file.read(count)

    def numbers(self, letter: str, count: int) -> tuple[Any, ...]:
        data = self.take(count * struct.calcsize(letter))
        return struct.unpack(f"<{count}{letter}", data)

    def number(self, letter: str) -> Any:
        return self.numbers(letter, 1)[0]

    def string(self) -> str:
        return self.take(int.from_bytes(self.take(8), "little")).decode(errors="replace")

    def value(self, key: str, kind: int, depth: int = 0) -> Any:
        if kind in _NUMBERS:
            return self.number(_NUMBERS[kind])
        if kind == _STRING:
            return self.string()
        if kind != _ARRAY or depth == _MAX_ARRAY_DEPTH:
            raise self.damaged(f"the metadata {key[:100]!r} has a value of the unknown kind {kind}")
        kind, count = self.number("I"), self.number("Q")
        if kind in _NUMBERS:
            return self.numbers(_NUMBERS[kind], count)
        self.expect(count)
        return tuple(self.value(key, kind, depth + 1) for _ in range(count))


def _read_tensor(cursor: _Cursor, path: Path, name: str) -> StoredTensor:
    ndim = cursor.number("I")
    if not 1 <= ndim <= _MAX_DIMENSIONS:
        raise cursor.damaged(f"the tensor {name[:100]!r} has {ndim} dimensions")
    shape, qtype, offset = cursor.numbers("Q", ndim)[::-1], cursor.number("I"), cursor.number("Q")
    if qtype not in QTYPES:
        raise ValueError(f"{path} holds {name} in the GGML type {qtype}, which gguf_ops cannot decode")
    if shape[-1] % QTYPES[qtype].block_elements:
        raise cursor.damaged(
            f"the rows of {name} have {shape[-1]} elements, which are no whole {QTYPES[qtype].name} blocks"
        )
    return StoredTensor(path, offset, QTYPES[qtype], shape)


def read_header(path: Path) -> Header:
    """Read a file's metadata and the places of its tensors, and check that the file holds all of them."""
    with path.open("rb") as file:
        cursor = _Cursor(path, file)
        if (magic := cursor.take(min(len(_MAGIC), cursor.size))) != _MAGIC:
            raise ValueError(f"{path} is not a GGUF file: it starts with {magic!r}, not with the magic {_MAGIC!r}")
        if (version := cursor.number("I")) not in _VERSIONS:
            raise ValueError(f"{path} must be a little-endian GGUF file of version 2 or 3, got version {version}")
        tensor_count, key_count = cursor.numbers("Q", 2)
        cursor.expect(tensor_count + key_count)
        metadata, tensors = {}, {}
        for _ in range(key_count):
            key = cursor.string()
            metadata[key] = cursor.value(key, cursor.number("I"))
        for _ in range(tensor_count):
            if (name := cursor.string()) in tensors:
                raise cursor.damaged(f"it holds {name} twice")
            tensors[name] = _read_tensor(cursor, path, name)

    alignment = metadata.get("general.alignment", _DEFAULT_ALIGNMENT)
    if not isinstance(alignment, int) or alignment <= 0:
        raise cursor.damaged(f"general.alignment is {alignment!r}")
    start = end = -(-cursor.position // alignment) * alignment
    for name, tensor in sorted(tensors.items(), key=lambda item: item[1].offset):
        if start + tensor.offset < end or tensor.offset % alignment:
            raise cursor.damaged(
                f"{name} is at the offset {tensor.offset}, which is unaligned or inside another tensor"
            )
        tensors[name] = tensor._replace(offset=start + tensor.offset)
        end = start + tensor.offset + tensor.size
        if end > cursor.size:
            raise ValueError(f"{path} is cut short: {name} ends at byte {end}, and the file has {cursor.size}")
    return Header(metadata, tensors)
