"""Reads the section table of an ELF file, and tells a whole binary from one that was cut short.

cuobjdump says of a truncated library only that it has no device code, which would pass for a host library.
"""

import mmap
import struct
from dataclasses import dataclass

from .model import UnreadableError

ELF_MAGIC, ARCHIVE_MAGIC, FATBIN_MAGIC = b"\x7fELF", b"!<arch>\n", b"\x50\xed\x55\xba"
BINARY_MAGIC = (ELF_MAGIC, ARCHIVE_MAGIC, FATBIN_MAGIC)

Bytes = bytes | mmap.mmap

# By the file's class: where the header places the section table, and a section's name, type, offset, size and link.
_LAYOUTS = {1: ("32xI10xHHH", "II8xIII"), 2: ("40xQ10xHHH", "II16xQQI")}
_PROGBITS, _SYMTAB, _STRTAB = 1, 2, 3
_IN_FIRST_SECTION = 0xFFFF  # The index of the name table does not fit the header.
_ARCHIVE_HEADER_BYTES = 60
_ARCHIVE_SIZE_FIELD = slice(48, 58)


@dataclass(frozen=True)
class Section:
    name: str
    offset: int
    size: int


def sections(data: Bytes) -> list[Section]:
    try:
        order = "<" if data[5] == 1 else ">"
        header, entry = (order + layout for layout in _LAYOUTS[data[4]])
        table, entry_bytes, count, names_index = struct.unpack_from(header, data)
        if not table:
            return []
        *_, large_count, large_index = struct.unpack_from(entry, data, table)
        count = count or large_count
        if not entry_bytes or table + count * entry_bytes > len(data):
            raise IndexError
        rows = [struct.unpack_from(entry, data, table + index * entry_bytes) for index in range(count)]
        names = rows[large_index if names_index == _IN_FIRST_SECTION else names_index][2]
    except (IndexError, KeyError, OverflowError, struct.error):
        raise UnreadableError("it is cut short or damaged: its section table lies beyond its end") from None
    # Sections of other types, NVIDIA's own among them, may have a size and no bytes.
    if any(kind in (_PROGBITS, _SYMTAB, _STRTAB) and offset + size > len(data) for _, kind, offset, size, _ in rows):
        raise UnreadableError("it is cut short or damaged: a section lies beyond its end")
    return [Section(_string(data, names + name), offset, size) for name, _, offset, size, _ in rows]


def check_whole(data: Bytes) -> None:
    """Raises unless an ELF file, an archive or a fatbin is as long as its headers say."""
    if data[:4] == ELF_MAGIC:
        sections(data)
    elif (_archive_end(data) if data[:8] == ARCHIVE_MAGIC else _fatbin_end(data)) > len(data):
        raise UnreadableError("it is cut short: its headers promise more bytes than it has")


def _string(data: Bytes, offset: int) -> str:
    return data[offset : data.find(b"\0", offset)].decode(errors="replace")


def _archive_end(data: Bytes) -> int:
    end = len(ARCHIVE_MAGIC)
    while (start := end + end % 2) < len(data):
        size = data[start : start + _ARCHIVE_HEADER_BYTES][_ARCHIVE_SIZE_FIELD].strip()
        if not size.isdigit():
            raise UnreadableError("it is cut short or damaged: a member of the archive has no size")
        end = start + _ARCHIVE_HEADER_BYTES + int(size)
    return end


def _fatbin_end(data: Bytes) -> int:
    header = struct.Struct("<6xHQ")  # After the magic number and the version: the sizes of the header and the rest.
    return sum(header.unpack_from(data)) if len(data) >= header.size else header.size
