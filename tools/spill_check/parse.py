"""Parses the output of `cuobjdump -res-usage -elf -sass`.

No one view is enough. -res-usage counts spills, arrays and printf arguments alike as STACK, and sees no spill to shared
memory. -elf marks each spill instruction. Only -sass shows the local memory of recursion and alloca, whose STACK is 0.
The views must agree on the kernels, so that a change of format fails instead of passing.
"""

import re

from .model import DeviceCode, Kernel, UnreadableError

IMAGE_HEADING = re.compile(r"^Fatbin (\w+) code:$", re.MULTILINE)
_ARCH = re.compile(r"^arch = (sm_\w+)$", re.MULTILINE)
_BARE_ARCH = re.compile(r"^\tcode for (sm_\w+)$", re.MULTILINE)
_FUNCTION_SYMBOL = re.compile(r"^ +\w+ +\w+ +(\w+) +FUNC +\w+ +\w+ +(\S+) +(\w+) +(\S+)$", re.MULTILINE)
_USAGE = re.compile(r"^ Function (\S+):\n +REG:(\d+) STACK:(\d+|UNKNOWN) SHARED:(\d+) LOCAL:(\d+)", re.MULTILINE)
_INFO_SECTION = re.compile(r"^\.nv\.info\.(\S+)\n((?:\t.*\n|\n)*)", re.MULTILINE)
_DISASSEMBLY = re.compile(r"^\t\tFunction : (\S+)$", re.MULTILINE)
_OPCODE = re.compile(r"^ +/\*[0-9a-f]{4,}\*/ +(?:\{ +)?(?:@!?\w+ +)?([A-Z0-9_]+)", re.MULTILINE)

# All that is left of a kernel without a body: it sets the stack pointer and ends.
_IDLE_OPCODES = {"LDC", "MOV", "IMAD", "EXIT", "BRA", "NOP"}
# Including CUB defines this kernel. CUB asks for its attributes, and never launches it.
_CUB_PROBE = re.compile(r"3cub.*11EmptyKernel")


def parse(text: str) -> DeviceCode:
    parts = IMAGE_HEADING.split(text)
    # A bare cubin is not in a fatbin.
    images = list(zip(parts[1::2], parts[2::2], strict=True)) or [("elf", text)]
    code = DeviceCode()
    for kind, image in images:
        if kind not in ("elf", "ptx"):
            continue  # Input for link-time optimisation; like PTX, it has no registers yet.
        if kind == "ptx":
            code.ptx_archs.append(image_arch(image))
        else:
            code.kernels += _parse_cubin(image, image_arch(image))
    return code


def image_kind(image: str) -> str | None:
    """Such as "elf" or "ptx", from the text of one image. None for a bare cubin."""
    heading = IMAGE_HEADING.search(image)
    return heading[1] if heading else None


def image_arch(image: str) -> str:
    arch = _ARCH.search(image) or _BARE_ARCH.search(image)
    if not arch:
        raise UnreadableError("cuobjdump's output names no architecture")
    return arch[1]


def resource_usage(image: str) -> dict[str, list[str]]:
    """The REG, STACK, SHARED and LOCAL figures of each function."""
    return {name: numbers for name, *numbers in _USAGE.findall(image)}


def is_cub_probe(symbol: str) -> bool:
    return bool(_CUB_PROBE.search(symbol))


def _parse_cubin(image: str, arch: str) -> list[Kernel]:
    if "Resource usage:" not in image or ".section .symtab" not in image:
        raise UnreadableError(f"cuobjdump's output for {arch} lacks the resource usage or the symbol table")
    symbols = {name: (size, other) for size, other, _, name in _FUNCTION_SYMBOL.findall(image)}
    usage = resource_usage(image)
    info = dict(_INFO_SECTION.findall(image))
    parts = _DISASSEMBLY.split(image)
    opcodes = {name: _OPCODE.findall(body) for name, body in zip(parts[1::2], parts[2::2], strict=True)}

    entries = {name for name, (_, other) in symbols.items() if "ENTRY" in other}
    kernels = []
    # With -rdc, device functions are listed beside the kernels, and can spill too.
    for name in sorted(entries | usage.keys() | opcodes.keys()):
        if not (name in symbols and name in usage and name in info and opcodes.get(name)):
            raise UnreadableError(f"cuobjdump's views of {name} for {arch} do not agree (is it the pinned version?)")
        if is_cub_probe(name):
            continue
        registers, stack, shared, local = usage[name]
        kernels.append(
            Kernel(
                symbol=name,
                arch=arch,
                registers=int(registers),
                shared=int(shared),
                stack=int(local) + (0 if stack == "UNKNOWN" else int(stack)),
                code=int(symbols[name][0], 16),
                spills=info[name].count("SpillRefill"),
                local_accesses=sum(opcode in ("LDL", "STL") for opcode in opcodes[name]),
                empty=name in entries and set(opcodes[name]) <= _IDLE_OPCODES,
            )
        )
    return kernels
