"""A PEP 517 back end that lets Bazel do the work."""

from .sdist import build_sdist
from .wheel import build_wheel

__all__ = ["build_sdist", "build_wheel"]
