"""The names of kernels: as people read them, and as they stay the same from one build to the next."""

import ctypes
import functools
import re

# nvcc names anonymous namespaces, and the scope of static functions, after a hash of the source's path. With -rdc it
# also puts that hash before the symbol. Each such name follows its length.
_UNIQUE_SCOPE = re.compile(r"(\d{2,3})(_GLOBAL__N_|_INTERNAL_)")
_STATIC_PREFIX = re.compile(r"__nv_static_(\d+)_")
_PLAIN_SCOPES = {"_GLOBAL__N_": "12_GLOBAL__N_1", "_INTERNAL_": "9_INTERNAL"}


def stable(symbol: str) -> str:
    """The symbol without the parts that depend on where it was compiled."""
    done, rest = "", symbol
    if prefix := _STATIC_PREFIX.match(symbol):
        rest = symbol[prefix.end() + int(prefix[1]) + len("_") :]
    while scope := _UNIQUE_SCOPE.search(rest):
        start = scope.end(1) - 2
        # A third digit is part of the length, unless it ends the name before, as in 2v1.
        if not any(name.end() + int(name[0]) == start for name in re.finditer(r"\d+", rest[:start])):
            start = scope.start()
        done += rest[:start] + _PLAIN_SCOPES[scope[2]]
        rest = rest[scope.end(1) + int(rest[start : scope.end(1)]) :]
    return done + rest


def unqualified(symbol: str) -> str:
    """The bare name, without namespaces and template arguments."""
    prefix = re.match(r"_Z(N?)", symbol)
    name, rest = symbol, symbol[prefix.end() :] if prefix else ""
    while prefix and (part := re.match(r"L?(\d+)", rest)):
        end = part.end() + int(part[1])
        name, rest = rest[part.end() : end], rest[end:]
        if not prefix[1]:
            break
    return name


def demangled(symbol: str) -> str:
    """The C++ name. The C++ library gives up on symbols of over 1,024 characters, which get their bare name first."""
    symbol = stable(symbol)
    if not symbol.startswith("_Z"):
        return symbol
    if library := _cxx_library():
        demangle = library["__cxa_demangle"]
        demangle.restype = ctypes.c_void_p
        if pointer := demangle(symbol.encode(), None, None, None):
            name = ctypes.string_at(pointer).decode()
            ctypes.CDLL(None).free(ctypes.c_void_p(pointer))
            return name.removeprefix("void ")
    return f"{unqualified(symbol)} ({symbol})"


@functools.cache
def _cxx_library() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libstdc++.so.6")
    except OSError:
        return None
