"""Turns the extensions of a survey into targets."""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .flags import CompileFlags, compile_flags
from .includes import HEADER_SUFFIXES, header_globs, scan
from .libraries import dependencies, link_flags
from .model import Call, Extension, InitError, Notes, Survey
from .tree import cover

_HOST_SUFFIXES = {".c", ".cc", ".cpp", ".cxx", ".c++", ".C"}
_CYTHON_SUFFIXES = {".py", ".pyx"}
_OLDEST_ABI3 = "3.10"
# What makes a library a Python module, or lets it work by being loaded.
_ENTRY_POINT = re.compile(r"\b(PyInit_\w*|PYBIND11_MODULE|NB_MODULE|\w*TORCH_LIBRARY\w*|PD_BUILD_\w*OP)\b")

# Paddle's own build gives a library of operators this name, and puts a Python module that loads it beside it.
PADDLE_SUFFIX = "_pd_.so"


@dataclass
class Context:
    root: Path  # the project
    copy: Path  # the project as setup.py left it
    files: list[str]  # those of the copy
    survey: Survey
    notes: Notes
    cython: str = ""  # the label of a Cython other than the default
    used: set[str] = field(default_factory=set)  # the files that the targets read
    labels: set[str] = field(default_factory=set)


def _label(name: str) -> str:
    return f"@deep_select//third_party:{name}"


def _for_bazel(flags: list[str]) -> list[str]:
    """C++ rules expand variables in their flags, and split them as a shell does."""
    return [shlex.quote(flag).replace("$", "$$") for flag in flags]


def _sources(extension: Extension, context: Context) -> list[str]:
    for source in extension.sources:
        if not (context.copy / source).is_file():
            raise InitError(f"{source}, a source of {extension.name}, does not exist. Is a git submodule missing?")
        if source.startswith("/"):
            context.notes.add(f"{extension.name}: {source} is outside the project, and is left out.")
        elif Path(source).suffix not in _HOST_SUFFIXES | _CYTHON_SUFFIXES | HEADER_SUFFIXES | {".cu", ".pxd"}:
            context.notes.add(f"{extension.name}: no rule compiles {source}, which is left out.")
    return [source for source in dict.fromkeys(extension.sources) if not source.startswith("/")]


def _limited_api(extension: Extension, host: CompileFlags, context: Context) -> str:
    if not extension.limited_api:
        return ""
    in_defines = compile_flags([f"-D{macro}" for macro in extension.defines], context.root, Notes()).limited_api
    versions = [_OLDEST_ABI3, *filter(None, [host.limited_api, in_defines, context.survey.abi3])]
    return max(versions, key=lambda version: int(version.partition(".")[2]))


def _defines(extension: Extension, has_cuda: bool) -> list[str]:
    defines = [macro for macro in extension.defines if not (extension.limited_api and "Py_LIMITED_API" in macro)]
    if extension.framework:
        defines.append(f"{extension.framework.upper()}_EXTENSION_NAME={extension.name.rpartition('.')[2]}")
    return defines + (["PADDLE_WITH_CUDA"] if extension.framework == "paddle" and has_cuda else [])


def _device_attributes(
    extension: Extension, device: CompileFlags, limited_api: str, headers: set[str]
) -> dict[str, Any]:
    copts = list(device.kept)
    # nvcc optimises a file's host code only when asked to, and the rule would ask.
    if not any(re.search(r"(^|[=, ])-O\d", flag) for flag in extension.nvcc_flags):
        copts.append("-O0")
    # setup.py leaves the assertions of .cu files on, and code may count on what they evaluate.
    if "-DNDEBUG" not in extension.nvcc_flags and "NDEBUG" not in extension.defines and "-UNDEBUG" not in copts:
        copts.append("-UNDEBUG")
    if limited_api and "Python.h" in headers:
        copts.append(f"-DPy_LIMITED_API=0x03{int(limited_api.partition('.')[2]):02X}0000")
    return {"copts": copts, "archs": device.archs}


def _cython_attributes(extension: Extension, source: str, declarations: list[str], context: Context) -> dict[str, Any]:
    directives = {
        key: value for key, value in extension.cython_directives.items() if (key, str(value)) != ("language_level", "3")
    }
    return {
        "src": source,
        "pxds": cover(declarations, context.files),
        "language": None if extension.language == "c++" else "c",
        "directives": directives,
        "cython": _label(context.cython) if context.cython else None,
    }


def _cython_declarations(context: Context) -> list[str]:
    """The .pxd and .pxi files of the project's packages and beside its Cython sources."""
    sources = [s for extension in context.survey.extensions for s in extension.sources if s.endswith(".pyx")]
    tops = {os.path.dirname(file).partition("/")[0] for file in context.survey.modules + sources}
    tops |= {folder.partition("/")[0] for extension in context.survey.extensions for folder in extension.include_dirs}
    return [f for f in context.files if f.endswith((".pxd", ".pxi")) and os.path.dirname(f).partition("/")[0] in tops]


def targets(extension: Extension, context: Context) -> list[Call]:
    """The targets that build an extension. The last one is the module. There are none if it has no sources."""
    notes, sources = context.notes, _sources(extension, context)
    cuda, host_sources, cython = (
        [s for s in sources if Path(s).suffix in k] for k in ({".cu"}, _HOST_SUFFIXES, _CYTHON_SUFFIXES)
    )
    if not (cuda or host_sources or cython):
        notes.add(f"{extension.name} has no source that the rules can compile, and is left out.")
        return []
    if len(cython) > 1:
        notes.add(f"{extension.name}: a module has one Cython source, so {', '.join(cython[1:])} is left out.")
    host = compile_flags(extension.cxx_flags, context.root, notes) if host_sources or cython else CompileFlags()
    device = compile_flags(extension.nvcc_flags, context.root, notes) if cuda else CompileFlags()
    declarations = _cython_declarations(context) if cython else []

    folders = list(dict.fromkeys(extension.include_dirs + host.folders + device.folders))
    includes = [f for f in folders if not f.startswith("/") and any((context.copy / f).glob("*"))]
    for folder in (f for f in folders if not f.startswith("/") and f not in includes):
        notes.add(f"The include folder {folder} is missing or empty, and is left out. Is it a git submodule?")
    forced = [file for file in host.forced_includes + device.forced_includes if file in context.files]
    included = scan(context.copy, sources + declarations + forced, includes)
    headers = included.own | set(forced)
    if above := sorted(included.above):
        notes.add(
            f"{extension.name} includes {', '.join(above)}, but Bazel can read nothing above the project's folder."
        )
    context.used |= {*sources, *declarations, *headers}

    linkopts, labels = link_flags(extension, context.root, context.survey.toolkit, notes)
    labels |= dependencies(
        extension, [f for f in folders if f.startswith("/")], included.outside, context.survey.toolkit, notes
    )
    # cuda_sources brings the runtime, and python_extension the headers of Python and pybind11.
    labels -= {"cudart"} if cuda else {"pybind11", "python_headers"}
    context.labels |= labels
    limited_api = _limited_api(extension, host, context)
    shared = {
        "hdrs": header_globs(headers, includes + [os.path.dirname(source) for source in sources], context.files),
        "includes": includes,
        "defines": _defines(extension, bool(cuda)),
    }
    deps = sorted(map(_label, labels))

    calls = []
    if cuda:
        attributes = {"name": extension.name + ".cuda", "srcs": cuda} | shared
        attributes |= _device_attributes(extension, device, limited_api, included.outside) | {"deps": deps}
        calls.append(Call("cuda_sources", attributes))
        shared, deps = {}, [f":{extension.name}.cuda"]

    objects = [file for file in extension.objects if file in context.files and file.endswith((".a", ".o"))]
    for file in set(extension.objects) - set(objects):
        notes.add(f"{extension.name}: {file} is not linked. Only objects and archives inside the project are.")
    has_cxx = any(not source.endswith(".c") for source in host_sources) or (cython and extension.language == "c++")
    copts = [flag for flag in host.kept if has_cxx or not re.match(r"-std=\w+\+\+", flag)]
    texts = ((context.copy / file).read_text(errors="replace") for file in [*sources, *headers])
    entry_points = {name for text in texts for name in _ENTRY_POINT.findall(text)}
    is_module = cython or entry_points
    # Many declare this function only as extern "C", and the rule's -fvisibility=hidden would hide it from Python.
    if host_sources and not cython and any(name.startswith("PyInit_") for name in entry_points):
        copts.insert(0, "-fvisibility=default")
    attributes = {"name": extension.name}
    attributes |= _cython_attributes(extension, cython[0], declarations, context) if cython else {}
    attributes |= {"srcs": host_sources + objects} | shared
    attributes |= {
        "copts": _for_bazel(copts),
        "linkopts": _for_bazel(linkopts),
        "limited_api": limited_api,
        "exports": None if is_module else ["*"],
        "suffix": PADDLE_SUFFIX if extension.framework == "paddle" else extension.suffix,
        "deps": deps,
    }
    return [*calls, Call("cython_extension" if cython else "python_extension", attributes)]
