"""Finds the cubins that plainly use no local memory, which spares them the disassembly.

Disassembling takes about a second for each 100 KB of code, and most kernels are clean. This screen never finds a fault:
at any doubt it leaves the cubin to cuobjdump and parse.py, which alone give verdicts other than "clean".
"""

import re

from .elf import sections
from .model import Kernel
from .parse import is_cub_probe, resource_usage

# The compute capabilities whose encoding is known here: 16 bytes an instruction, the operation in the low 9 bits.
_KNOWN_CAPABILITIES = range(75, 122)
_INSTRUCTION_BYTES = 16
_LOCAL_OPERATIONS = (0x183, 0x187)  # LDL and STL
# A kernel without a body is a few instructions, padded to 256 bytes.
_LARGEST_EMPTY_KERNEL = 512
# A section .nv.info.<kernel> is a list of attributes. Each has a format, a number and 16 bits, which in one format are
# the size of a value that follows. One attribute lists the spills, those to shared memory included.
_SIZED_FORMAT, _ANNOTATIONS = 4, 0x55


def clean_kernels(cubin: bytes, arch: str, usage_text: str) -> list[Kernel] | None:
    """The kernels of a cubin if all are plainly clean, or else None. The text is that of `cuobjdump -res-usage`."""
    usage = resource_usage(usage_text)
    found = {section.name: cubin[section.offset : section.offset + section.size] for section in sections(cubin)}
    functions = {name.removeprefix(".text.") for name in found if name.startswith(".text.")}
    if int(re.sub(r"\D", "", arch)) not in _KNOWN_CAPABILITIES or functions != usage.keys():
        return None
    kernels = []
    for name in sorted(name for name in functions if not is_cub_probe(name)):
        registers, stack, shared, local = usage[name]
        code, info = found[f".text.{name}"], found.get(f".nv.info.{name}")
        if (stack, local) != ("0", "0") or len(code) <= _LARGEST_EMPTY_KERNEL:
            return None
        if info is None or _has_annotations(info) or _uses_local_memory(code):
            return None
        kernels.append(Kernel(name, arch, int(registers), int(shared), 0, len(code), 0, 0, empty=False))
    return kernels


def _uses_local_memory(code: bytes) -> bool:
    operations = zip(code[::_INSTRUCTION_BYTES], code[1::_INSTRUCTION_BYTES], strict=False)
    return any((high & 1) << 8 | low in _LOCAL_OPERATIONS for low, high in operations)


def _has_annotations(info: bytes) -> bool:
    at = 0
    while at + 4 <= len(info) and info[at + 1] != _ANNOTATIONS:
        at += 4 + (int.from_bytes(info[at + 2 : at + 4], "little") if info[at] == _SIZED_FORMAT else 0)
    return at != len(info)
