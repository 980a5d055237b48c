"""The loader, without a GPU. Each case runs in an empty virtual environment, away from torch's own cuBLAS."""

import ctypes.util
import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from cuda import pathfinder

from grouped_gemm import _cublas

needs_no_system_cublas = pytest.mark.skipif(bool(ctypes.util.find_library("cublas")), reason="the system has cuBLAS")

# Loads from eight threads at once, and reports the file that the functions came from.
SCRIPT = """
import ctypes, json, sys
from concurrent.futures import ThreadPoolExecutor

for path in sys.argv[1:]:
    ctypes.CDLL(path)
import _cublas

try:
    with ThreadPoolExecutor(8) as pool:
        (functions,) = set(pool.map(lambda _: _cublas.load(), range(8)))
except RuntimeError as error:
    sys.exit(print(json.dumps({"error": str(error)})))
info = (ctypes.c_void_p * 4)()
ctypes.CDLL(None).dladdr(ctypes.c_void_p(functions.gemm), info)
report = {"path": ctypes.string_at(info[0]).decode(), "symbol": ctypes.string_at(info[2]).decode()}
library = ctypes.CDLL(report["path"])
if hasattr(library, "version_queries"):
    report["version_queries"] = ctypes.c_int.in_dll(library, "version_queries").value
else:
    report["status"] = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_int)(functions.status_text)(0).decode()
print(json.dumps(report))
"""


class Environment:
    def __init__(self, root):
        venv.create(root, symlinks=True)
        self.root = root
        (self.packages,) = root.glob("lib/python*/site-packages")
        self.wheel_13, self.wheel_12 = self.packages / "nvidia/cu13/lib", self.packages / "nvidia/cublas/lib"
        (self.packages / "_cublas.py").symlink_to(_cublas.__file__)
        (self.packages / "cuda").mkdir()
        (self.packages / "cuda/pathfinder").symlink_to(Path(pathfinder.__file__).parent)

    def load(self, *already_loaded, **variables):
        command = [self.root / "bin/python", "-c", SCRIPT, *already_loaded]
        output = subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True, timeout=120).stdout
        return json.loads(output)


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "venv")


def build_stub(folder, major, *flags):
    """Build cuBLAS and the cuBLASLt that is loaded with it, under their versioned names only."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (f"libcublasLt.so.{major}", f"libcublas.so.{major}"):
        options = [
            "-shared",
            "-fPIC",
            f"-DMAJOR={major}",
            f"-Wl,-Bsymbolic,-soname,{name}",
            *flags,
            "-o",
            folder / name,
        ]
        subprocess.run([os.environ.get("CC", "cc"), Path(__file__).with_name("cublas_stub.c"), *options], check=True)
    return str(folder / name)


def test_the_real_library(environment):
    folders = [Path(entry, "nvidia/cu13/lib").absolute() for entry in sys.path]
    folder = next((folder for folder in folders if (folder / "libcublas.so.13").exists()), None)
    if folder is None:
        pytest.skip("needs the nvidia-cublas wheel")
    environment.wheel_13.parent.mkdir(parents=True)
    environment.wheel_13.symlink_to(folder)
    report = environment.load()
    assert Path(report["path"]).samefile(folder / "libcublas.so.13")
    assert (report["symbol"], report["status"]) == ("cublasGemmEx", "success")


def test_a_versioned_name_is_enough_and_is_bound_once(environment):
    path = build_stub(environment.wheel_13, 13)
    assert environment.load() == {"path": path, "symbol": "cublasGemmEx", "version_queries": 1}


def test_13_wins_over_12_in_wheels(environment):
    build_stub(environment.wheel_12, 12)
    path = build_stub(environment.wheel_13, 13)
    assert environment.load()["path"] == path


def test_13_wins_over_12_on_the_library_path(environment, tmp_path):
    build_stub(tmp_path / "lib", 12)
    path = build_stub(tmp_path / "lib", 13)
    assert environment.load(LD_LIBRARY_PATH=str(tmp_path / "lib"))["path"] == path


def test_conda(environment, tmp_path):
    path = build_stub(tmp_path / "conda/lib", 13)
    assert environment.load(CONDA_PREFIX=str(tmp_path / "conda"))["path"] == path


def test_a_loaded_copy_wins(environment, tmp_path):
    build_stub(environment.wheel_13, 13)
    path = build_stub(tmp_path / "elsewhere", 13)
    assert environment.load(path)["path"] == path


def test_12_alone_is_enough(environment):
    path = build_stub(environment.wheel_12, 12)
    assert environment.load()["path"] == path


def test_a_wrong_major_version(environment):
    path = build_stub(environment.wheel_12, 12, "-UMAJOR", "-DMAJOR=11")
    error = environment.load()["error"]
    assert f"found cuBLAS 11 at {path}. Install it with pip install 'nvidia-cublas==13.*'" in error


@pytest.mark.parametrize("symbol", ["cublasGemmEx", "cublasGetProperty"])
def test_a_missing_symbol(environment, symbol):
    path = build_stub(environment.wheel_13, 13, f"-D{symbol}=absent")
    assert f"{path} has no {symbol}. Replace it: pip install" in environment.load()["error"]


@needs_no_system_cublas
def test_a_missing_library(environment):
    assert "could not load it. Install it with pip install 'nvidia-cublas==13.*'" in environment.load()["error"]


def test_a_missing_pathfinder(environment):
    (environment.packages / "cuda/pathfinder").unlink()
    assert "pip install cuda-pathfinder" in environment.load()["error"]
