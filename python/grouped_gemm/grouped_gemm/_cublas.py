"""Finds cuBLAS the first time that a product needs it."""

import ctypes
import threading
from typing import NamedTuple

# The functions that the binding calls are the same in both, and torch brings one or the other.
_MAJOR_VERSIONS = (12, 13)
_INSTALL = "pip install 'nvidia-cublas==13.*' (or nvidia-cublas-cu12, for a driver older than 580)"
_NEED = "gmm needs cuBLAS 12 or 13 for this GPU or these operands"


class Functions(NamedTuple):
    """The addresses of the functions that the binding calls."""

    create: int
    set_math_mode: int
    set_stream: int
    set_workspace: int
    gemm: int
    status_text: int


_SYMBOLS = {
    "create": "cublasCreate_v2",
    "set_math_mode": "cublasSetMathMode",
    "set_stream": "cublasSetStream_v2",
    "set_workspace": "cublasSetWorkspace_v2",
    "gemm": "cublasGemmEx",
    "status_text": "cublasGetStatusString",
}

_lock = threading.Lock()
_functions: Functions | None = None


def load() -> Functions:
    """Return cuBLAS's functions, or raise a RuntimeError that says what was found and what to install."""
    global _functions
    with _lock:
        if _functions is None:
            _functions = _bind(_find())
        return _functions


def _find() -> str:
    try:
        from cuda import pathfinder
    except ImportError as error:
        raise RuntimeError(
            f"{_NEED}, and finds it with cuda-pathfinder, which is missing: pip install cuda-pathfinder"
        ) from error
    try:
        return str(pathfinder.load_nvidia_dynamic_lib("cublas").abs_path)
    except RuntimeError as error:
        raise RuntimeError(f"{_NEED}, and could not load it. Install it with {_INSTALL}. Details: {error}") from error


def _bind(path: str) -> Functions:
    library = ctypes.CDLL(path)

    def address(symbol: str) -> int:
        try:
            return ctypes.cast(library[symbol], ctypes.c_void_p).value or 0
        except AttributeError:
            raise RuntimeError(f"{_NEED}, but {path} has no {symbol}. Replace it: {_INSTALL}") from None

    major = ctypes.c_int()
    get_property = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_void_p)(address("cublasGetProperty"))
    get_property(0, ctypes.byref(major))  # 0 is MAJOR_VERSION
    if major.value not in _MAJOR_VERSIONS:
        raise RuntimeError(
            f"{_NEED}, but found cuBLAS {major.value} at {path}. Install it with {_INSTALL}. A copy that is already "
            "loaded wins, so torch too must be a build for CUDA 12 or 13."
        )
    return Functions(**{field: address(symbol) for field, symbol in _SYMBOLS.items()})
