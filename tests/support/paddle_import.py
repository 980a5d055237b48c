"""Imports Paddle for tests, or skips them."""

import ctypes

import pytest

paddle = pytest.importorskip("paddle", reason="needs the paddlepaddle package")

# Paddle 3.3.1 can abort in its C++ exit handlers with a double free, depending on where it is installed and with no
# wheel of ours loaded. Handlers run last to first, so this one ends the process, with its status, before they do.
_libc = ctypes.CDLL(None)
_libc.on_exit(_libc._exit, None)
