"""Finds the labels that stand for the outside headers and libraries of an extension."""

import importlib.util
import re
import sys
import sysconfig
from pathlib import Path

from .flags import in_project, joined, spelled
from .model import Extension, Notes

# Each label, and the headers that it provides or that include one of those.
_HEADERS = {
    "cublas": r"cublas\w*\.h",
    "cuda_profiler_api": r"cuda_profiler_api\.h",
    "cudart": r"cuda(_runtime\w*|_fp\d+|_bf16)?\.h|(driver|library|vector)_types\.h|cuComplex\.h",
    "cufft": r"cufft\w*\.h",
    "curand": r"curand\w*\.h|ATen/native/cuda/DistributionTemplates\.h|cutlass/util/reference/device/tensor_fill\.h",
    "cusolver": r"cusolver\w*\.h",
    "cusparse": r"cusparse(_v2)?\.h",
    "cutlass": r"(cutlass|cute)/.*",
    "cutlass_util": r"cutlass/util/.*",
    "dlpack": r"dlpack/dlpack\.h",
    "numpy": r"numpy/.*",
    "nvrtc": r"nvrtc\.h",
    "nvtx": r"nvtx3/.*",
    "pybind11": r"pybind11/.*",
    "python_headers": r"Python\.h",
}
_UNSERVED_HEADERS = re.compile(r"(cudnn\w*|cupti\w*|cusparseLt|cutensor|mpi|nccl|nvml|nvshmem\w*|nvToolsExt)\.h")
_TORCH_HEADERS = re.compile(r"(ATen|c10|THC|torch)/.*")
_TORCH_CUDA_FOLDERS = ("ATen/cuda/", "ATen/native/cuda/", "c10/cuda/", "THC/", "torch/csrc/cuda/")
_STABLE_TORCH_HEADERS = re.compile(r"torch/(csrc/(stable|inductor/aoti_torch/(c|generated))|headeronly)/.*")

_LIBRARIES = {name: name for name in ("cublas", "cudart", "cufft", "curand", "cusolver", "cusparse", "nvrtc")}
_LIBRARIES |= {"cublasLt": "cublas", "cuda": "cuda_driver", "cudart_static": "cudart"}
_FRAMEWORK_LIBRARIES = re.compile(r"c10(_cuda)?|torch(_cpu|_cuda|_python)?|:libpaddle\.so|cudadevrt")
_SYSTEM_LIBRARIES = {"dl", "gomp", "m", "pthread", "rt", "stdc++"}

# The installed packages whose folders a label replaces, each with that label.
_PACKAGES = {"numpy": "numpy", "nvidia": "cudart", "paddle": "paddle", "pybind11": "pybind11", "torch": "torch"}


def _provider(folder: str, toolkit: str) -> str | None:
    """The label that replaces a folder outside the project. It is empty for Python's own, and None if there is none."""
    if folder.startswith((toolkit, "/usr/local/cuda", "/opt/cuda")):
        return "cudart"
    for package, label in _PACKAGES.items():
        spec = importlib.util.find_spec(package)
        homes = (spec and spec.submodule_search_locations) or []
        if any(Path(folder).resolve().is_relative_to(Path(home).resolve()) for home in homes):
            return label
    python = {sysconfig.get_path("include"), sysconfig.get_path("platinclude"), f"{sys.prefix}/include"}
    return "" if folder in python | {"/usr/include", "/usr/local/include"} else None


def _framework_label(framework: str, headers: set[str]) -> str:
    if framework != "torch":
        return framework
    used = [header for header in headers if _TORCH_HEADERS.fullmatch(header)]
    if any(header.startswith(_TORCH_CUDA_FOLDERS) for header in used):
        return "torch_cuda"
    return "torch_stable" if used and all(map(_STABLE_TORCH_HEADERS.fullmatch, used)) else "torch"


def link_flags(extension: Extension, root: Path, toolkit: str, notes: Notes) -> tuple[list[str], set[str]]:
    """The flags to keep, and the labels that replace the others."""
    kept, labels = [], set()
    for option, value in joined(extension.link_flags):
        flag = spelled(option, value)
        folder = re.fullmatch(r"(?:-L|-Wl,-(?:rpath[,=]|R))([^$,]+)", flag)
        if flag.startswith("-l") and flag[2:] in _LIBRARIES:
            labels.add(_LIBRARIES[flag[2:]])
        elif folder and not in_project(folder[1], root).startswith("/"):
            notes.add(f"{extension.name}: {flag} is left out. Put that folder's libraries in `deps`, with cc_import.")
        elif not (folder and _provider(folder[1], toolkit) is not None) and not _FRAMEWORK_LIBRARIES.fullmatch(
            flag[2:]
        ):
            kept += [option, value] if option == "-Xlinker" else [flag]
            if flag.startswith("-l") and flag[2:] not in _SYSTEM_LIBRARIES:
                notes.add(f"{extension.name} links {flag}, which must be installed on the machine that builds it.")
    return kept, labels


def dependencies(extension: Extension, folders: list[str], headers: set[str], toolkit: str, notes: Notes) -> set[str]:
    """The labels for an extension's include folders outside the project, and for the headers that it does not hold."""
    labels = {label for label, pattern in _HEADERS.items() if any(re.fullmatch(pattern, name) for name in headers)}
    for folder in folders:
        provider = _provider(folder, toolkit)
        if provider is None and Path(folder).is_dir():
            notes.add(f"{extension.name}: the headers in {folder} are outside the project. Pin them in MODULE.bazel.")
        labels |= {provider} if provider else set()
    for header in sorted(filter(_UNSERVED_HEADERS.fullmatch, headers)):
        notes.add(
            f"{extension.name} includes {header}, which no label provides. If it is needed, pin it in MODULE.bazel."
        )
    if "cutlass" in labels:
        notes.add("The project holds no CUTLASS, so the pinned one is used. MODULE.bazel can pin another.")

    if framework := extension.framework or next((name for name in ("paddle", "torch") if name in labels), ""):
        labels = labels - {"paddle", "pybind11", "python_headers", "torch"} | {_framework_label(framework, headers)}
    return labels - ({"cublas", "cudart", "cusolver", "cusparse"} if "torch_cuda" in labels else set())
