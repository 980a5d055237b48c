"""A PEP 517 and PEP 660 back end that lets Bazel do the work, here and in projects that use these rules."""

from .editable import build_editable
from .sdist import build_sdist
from .wheel import build_wheel

__all__ = ["build_editable", "build_sdist", "build_wheel"]
