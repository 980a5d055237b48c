"""Sorts the flags of a setup.py into those to keep, those that the rules have an attribute for, and those to drop."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .model import Notes

_FOLDER_OPTIONS = ("-I", "-isystem", "-iquote", "--include-path", "--system-include")
_FILE_OPTIONS = ("-include", "--pre-include")
_SHORT_ARCH_OPTIONS = ("-arch", "--gpu-architecture")
_CODE_OPTIONS = ("-code", "--gpu-code")
_ARCH_OPTIONS = ("-gencode", "--generate-code", *_SHORT_ARCH_OPTIONS, *_CODE_OPTIONS)
_HOST_COMPILER_OPTIONS = ("-ccbin", "--compiler-bindir")
_PASSING_OPTIONS = (
    "-Xcompiler",
    "--compiler-options",
    "-Xptxas",
    "--ptxas-options",
    "-Xcudafe",
    "-Xfatbin",
    "-Xlinker",
)
_WITH_VALUE = {*_FOLDER_OPTIONS, *_FILE_OPTIONS, *_ARCH_OPTIONS, *_HOST_COMPILER_OPTIONS, *_PASSING_OPTIONS}
_WITH_VALUE |= {"-D", "-U", "-L", "-l", "-std", "--std", "-t", "--threads", "-rdc", "--relocatable-device-code"}

# The rules pass these anyway, or they change only what is printed.
_NEEDLESS = re.compile(
    r"-c|-shared|-fPIC|-O2|-DNDEBUG|-fdiagnostics-color.*|--(expt-relaxed-constexpr|(expt-)?extended-lambda)"
    r"|(-Xptxas|--ptxas-options)=(-v|--verbose)|(-Xcompiler|--compiler-options)='?-fPIC'?"
)
_LEFT_OUT = {
    r"-lineinfo|--generate-line-info": "it records the build's folder in each object. --config=profile adds it",
    r"-g\d?|-G|--device-debug": "modules are stripped. --config=debug keeps debug information",
    r"(-ccbin|--compiler-bindir)=.*": "the variable CXX chooses the host compiler",
    r"-dc|-dlink|-dlto|(-rdc|--relocatable-device-code)=true": "device code cannot be linked across files",
}
_OLDEST_ARCH = 75


@dataclass
class CompileFlags:
    kept: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    forced_includes: list[str] = field(default_factory=list)
    archs: list[str] = field(default_factory=list)  # such as "9.0a" and "8.0+PTX"
    limited_api: str = ""  # such as "3.12"


def joined(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each option with its value, however the two are spelled: `-I a`, `-Ia` or `-I=a`. The value may be empty."""
    remaining = iter(words)
    for word in remaining:
        option, _, value = word.partition("=")
        if word in _WITH_VALUE:
            yield word, next(remaining, "")
        elif option in _WITH_VALUE:
            yield option, value
        elif word.startswith(("-I", "-D", "-U", "-L")):
            yield word[:2], word[2:]
        elif word.startswith("-isystem"):
            yield "-isystem", word.removeprefix("-isystem")
        elif word:
            yield word, ""


def spelled(option: str, value: str) -> str:
    return option + value if option in ("-D", "-I", "-L", "-U", "-l") or not value else f"{option}={value}"


def in_project(path: str, root: Path) -> str:
    """The path relative to the project if it lies there, and otherwise absolute."""
    absolute = Path(os.path.normpath(root / path))
    return os.path.relpath(absolute, root) if absolute.is_relative_to(root) else str(absolute)


def _archs(targets: list[tuple[str, str]], notes: Notes) -> list[str]:
    ptx: dict[str, bool] = {}
    # Beside -code, -arch only says what to compile from.
    if any(option in _CODE_OPTIONS for option, _ in targets):
        targets = [(option, value) for option, value in targets if option not in _SHORT_ARCH_OPTIONS]
    for option, value in targets:
        codes = value.partition("code=")[2] or value
        names = re.findall(r"(sm|compute|lto)_(\d+[af]?)", codes)
        if value == "native":
            return ["native"]
        if not names:
            notes.add(f"{spelled(option, value)} is left out. List the architectures in .bazelrc.")
        for kind, arch in names:
            # Without -code, -arch=sm_90 means the machine code and the PTX.
            ptx[arch] = ptx.get(arch, False) or kind == "compute" or option in _SHORT_ARCH_OPTIONS
    dotted = {arch: re.sub(r"(\d[af]?)$", r".\1", arch) for arch in ptx}
    # CUDA 13 calls 10.1 by the name 11.0.
    if unknown := [arch for arch in ptx if int(arch.rstrip("af")) < _OLDEST_ARCH or arch.startswith("101")]:
        notes.add(f"The toolkit cannot build for {', '.join(dotted[arch] for arch in unknown)}, which is left out.")
    return [dotted[arch] + ("+PTX" if ptx[arch] else "") for arch in ptx if arch not in unknown]


def _is_repeated_macro(flag: str, kept: list[str]) -> bool:
    """Whether the flag defines a macro just as the last flag about that macro does."""
    name = flag[2:].partition("=")[0]
    earlier = [other for other in kept if other.startswith(("-D", "-U")) and other[2:].partition("=")[0] == name]
    return flag.startswith("-D") and earlier[-1:] == [flag]


def compile_flags(words: list[str], root: Path, notes: Notes) -> CompileFlags:
    flags, targets = CompileFlags(), []
    for option, value in joined(words):
        flag = spelled(option, value)
        reason = next((why for pattern, why in _LEFT_OUT.items() if re.fullmatch(pattern, flag)), None)
        if option in _FOLDER_OPTIONS:
            flags.folders.append(in_project(value, root))
        elif option in _FILE_OPTIONS:
            flags.forced_includes.append(in_project(value, root) if (root / value).is_file() else value)
            flags.kept += [option, flags.forced_includes[-1]]
        elif option in _ARCH_OPTIONS:
            targets.append((option, value))
        elif version := re.fullmatch(r"-DPy_LIMITED_API=0x0?3([0-9a-fA-F]{2})\w{4}", flag):
            flags.limited_api = f"3.{int(version[1], 16)}"
        elif reason:
            notes.add(f"{flag} is left out: {reason}.")
        elif option == "-U" and f"-D{value}" in flags.kept:
            flags.kept = [kept for kept in flags.kept if kept != f"-D{value}"]
        elif not _NEEDLESS.fullmatch(flag) and not _is_repeated_macro(flag, flags.kept):
            flags.kept.append(flag)
        if flag.endswith(("-march=native", "-mcpu=native")):
            notes.add(f"{flag} is kept, but a cache does not know the processor. Share none between different ones.")
        if str(root) in flag and flag in flags.kept:
            notes.add(f"{flag} names the project's folder, so other checkouts will not share that compile.")
    flags.archs = _archs(targets, notes)
    return flags
