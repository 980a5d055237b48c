"""The build back end that a project names in its pyproject.toml."""

from .module.tools.pip_backend import build_editable, build_sdist, build_wheel

__all__ = ["build_editable", "build_sdist", "build_wheel"]
