"""Lets a setup.py run to its end with no toolkit, GPU or Cython, and keeps it from compiling."""

import contextlib
import glob
import importlib.abc
import importlib.machinery
import importlib.util
import inspect
import os
import re
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from email.message import Message
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

import setuptools

# The GPU that a setup.py is shown if it asks on a machine that has none.
_CAPABILITY = (9, 0)
_BUILD_TOOLS = {"bazel", "cargo", "cmake", "make", "meson", "ninja"}

notes: list[str] = []
sources: set[str] = set()  # No program may be started on one of these.


class WouldCompileError(Exception):
    pass


def show_toolkit(folder: Path, version: str) -> None:
    """Makes a toolkit whose nvcc only tells its version, and points the usual variables at it."""
    major, minor = map(int, version.split("."))
    banner = f"nvcc: NVIDIA (R) Cuda compiler driver\nCuda compilation tools, release {version}, V{version}.0"
    files = {
        "bin/nvcc": f'#!/bin/sh\ncase "$1" in -V|--version) echo "{banner}";; *) exit 1;; esac\n',
        "include/crt/host_defines.h": "",
        "include/cuda.h": f"#define CUDA_VERSION {major * 1000 + minor * 10}\n",
        "include/cuda_runtime.h": "",
        "include/cuda_runtime_api.h": f"#define CUDART_VERSION {major * 1000 + minor * 10}\n",
        "lib64/libcudart.so": "",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "bin/nvcc").chmod(0o755)
    os.environ.update(CUDA_HOME=str(folder), CUDA_PATH=str(folder), PATH=f"{folder}/bin:{os.environ.get('PATH', '')}")
    # With this set, most scripts leave the choice of architectures to the build, and do not ask for a GPU.
    if not os.environ.get("TORCH_CUDA_ARCH_LIST"):
        os.environ["TORCH_CUDA_ARCH_LIST"] = "{}.{}".format(*_CAPABILITY)


def forbid_compiling() -> None:
    def audit(event: str, details: tuple[Any, ...]) -> None:
        if event not in ("subprocess.Popen", "os.system"):
            return
        command = details[1] if event == "subprocess.Popen" else [details[0]]
        words = [word for part in command for word in os.fsdecode(part).split()]
        programs = [word for word in words if word not in ("/bin/sh", "-c", "-m", sys.executable)][:1]
        builds = any(os.path.basename(word) in _BUILD_TOOLS for word in programs) and "--version" not in words
        if builds or any(os.path.abspath(word) in sources for word in words):
            raise WouldCompileError(f"it runs `{' '.join(words)[:100]}`")

    sys.addaudithook(audit)


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """Within the block every download finds nothing, and no program starts."""
    is_active = True

    def audit(event: str, details: tuple[Any, ...]) -> None:
        if is_active and event == "urllib.Request":
            raise HTTPError(details[0], HTTPStatus.NOT_FOUND, "kernel-grid init downloads nothing", Message(), None)
        if is_active and event in ("socket.connect", "socket.getaddrinfo", "subprocess.Popen", "os.system"):
            raise PermissionError(f"kernel-grid init allows no {event} here")

    sys.addaudithook(audit)  # A hook cannot be removed.
    try:
        yield
    finally:
        is_active = False


def _after_import(name: str, patch: Callable[[Any], None]) -> None:
    class Finder(importlib.abc.MetaPathFinder):
        def find_spec(self, fullname: str, path: Sequence[str] | None, target: Any = None) -> Any:
            spec: Any = importlib.machinery.PathFinder.find_spec(fullname, path) if fullname == name else None
            if spec and spec.loader:
                execute = spec.loader.exec_module

                def execute_and_patch(module: types.ModuleType) -> None:
                    execute(module)
                    patch(module)

                spec.loader.exec_module = execute_and_patch
            return spec

    sys.meta_path.insert(0, Finder())


def _show_gpu(torch: Any, cuda_version: str) -> None:
    torch.version.cuda = torch.version.cuda or cuda_version
    has_gpu, capability = torch.cuda.is_available(), torch.cuda.get_device_capability

    def get_capability(device: Any = None) -> tuple[int, int]:
        major, minor = capability(device) if has_gpu else _CAPABILITY
        notes.append(f"setup.py asks which GPU is there. The flags are those for compute capability {major}.{minor}.")
        return major, minor

    def get_properties(device: Any = None) -> types.SimpleNamespace:
        major, minor = get_capability()
        return types.SimpleNamespace(name="GPU", major=major, minor=minor)

    torch.cuda.get_device_capability = get_capability
    if not has_gpu:
        torch.cuda.is_available, torch.cuda.device_count, torch.cuda.current_device = lambda: True, lambda: 1, lambda: 0
        torch.cuda.get_device_properties, torch.cuda.get_device_name = get_properties, lambda device=None: "GPU"


def _patch_builder(module: Any, framework: str, standard: str, nvcc_flags: list[str]) -> None:
    """The framework's build command then only hands each extension on, with a record of what it would add."""

    def build_extensions(command: Any) -> None:
        for extension in command.extensions:
            extension.kernel_grid_additions = {"framework": framework, "standard": standard, "nvcc_flags": nvcc_flags}
            command.build_extension(extension)

    module.CUDA_HOME = os.environ["CUDA_HOME"]
    module.BuildExtension.build_extensions = build_extensions


def _patch_torch(module: Any) -> None:
    # Each release of torch has its own default, which only its source tells.
    standard = re.search(r"cpp_flag_prefix \+ '(c\+\+\d+)'", inspect.getsource(module))
    _patch_builder(module, "torch", standard[1] if standard else "c++20", module.COMMON_NVCC_FLAGS)


def _patch_paddle(module: Any) -> None:
    _patch_builder(module, "paddle", "c++17", ["-DEIGEN_USE_GPU", "-DNVCC"])
    module.BuildExtension.run = module.BuildExtension.__base__.run  # Its own goes on to load what was built.


def show_frameworks(cuda_version: str) -> None:
    _after_import("torch", lambda torch: _show_gpu(torch, cuda_version))
    _after_import("torch.utils.cpp_extension", _patch_torch)
    _after_import("paddle.utils.cpp_extension.cpp_extension", _patch_paddle)


def _module_name(source: Path) -> str:
    names = [source.stem]
    for folder in source.absolute().parents:
        if not any((folder / f"__init__{suffix}").exists() for suffix in (".py", ".pxd", ".pyx")):
            break
        names.insert(0, folder.name)
    return ".".join(names)


def _cython_extensions(entry: Any) -> list[Any]:
    """An entry of `cythonize` is a pattern of files, or an Extension whose first source may be such a pattern."""
    template = entry if hasattr(entry, "sources") else setuptools.Extension("*", [os.fspath(entry)])
    if "*" not in template.name:
        return [template]
    extensions = []
    for source in sorted(glob.glob(template.sources[0], recursive=True)):
        extensions.append(setuptools.Extension("", []))
        vars(extensions[-1]).update(vars(template), name=_module_name(Path(source)))
        extensions[-1].sources = [source, *template.sources[1:]]
    return extensions


def _apply_comments(extension: Any) -> None:
    """A .pyx file can set attributes of its Extension, as in `# distutils: language = c++`."""
    text = "".join(Path(s).read_text(errors="replace") for s in extension.sources if s.endswith((".py", ".pyx")))
    for key, value in re.findall(r"^#\s*distutils:\s*(\w+)\s*=\s*(.*?)\s*$", text, re.MULTILINE):
        words = [word for word in re.split(r"[\s\[\]]+|, ", value) if word]
        if key == "language":
            extension.language = value
        elif key == "define_macros":
            macros = [word.partition("=") for word in words]
            extension.define_macros = [*extension.define_macros, *((name, v or None) for name, _, v in macros)]
        elif isinstance(getattr(extension, key, None), list):
            setattr(extension, key, [*getattr(extension, key), *words])


def _cythonize(entries: Any, exclude: Any = None, *_: Any, **options: Any) -> list[Any]:
    patterns = [exclude] if isinstance(exclude, str) else exclude or []
    excluded = {os.path.abspath(file) for pattern in patterns for file in glob.glob(pattern, recursive=True)}
    entries = entries if isinstance(entries, list | tuple) else [entries]
    extensions = [
        e for entry in entries for e in _cython_extensions(entry) if os.path.abspath(e.sources[0]) not in excluded
    ]
    level = {"language_level": options["language_level"]} if options.get("language_level") else {}
    for extension in extensions:
        _apply_comments(extension)
        extension.language = extension.language or options.get("language")
        extension.include_dirs = [*extension.include_dirs, *(options.get("include_path") or [])]
        extension.cython_directives = level | (options.get("compiler_directives") or {})
    if options.get("compile_time_env"):
        notes.append("The compile_time_env of cythonize is not carried over.")
    return extensions


def show_cython() -> None:
    """Replaces `cythonize` by a function that only lists the modules. The rest of Cython is made up if it is absent."""
    if importlib.util.find_spec("Cython"):
        _after_import("Cython.Build.Dependencies", lambda module: setattr(module, "cythonize", _cythonize))
        return
    from setuptools.command.build_ext import build_ext

    contents: dict[str, dict[str, Any]] = {
        "Cython": {"__version__": "3.0.0"},
        "Cython.Build": {"build_ext": build_ext, "cythonize": _cythonize},
        "Cython.Compiler": {},
        "Cython.Compiler.Options": {"get_directive_defaults": dict},
        "Cython.Compiler.Version": {"version": "3.0.0"},
        "Cython.Distutils": {"Extension": setuptools.Extension, "build_ext": build_ext},
    }
    for name, attributes in contents.items():
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name]).update(attributes, __path__=[], __spec__=importlib.machinery.ModuleSpec(name, None))
        if "." in name:
            setattr(sys.modules[name.rpartition(".")[0]], name.rpartition(".")[2], sys.modules[name])
