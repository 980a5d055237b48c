"""Runs Bazel for the Python that runs this code."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..launcher.paths import ROOT
from .project import Project

LAUNCHER = [sys.executable, str(ROOT / "tools/bazel")]
_THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def environment() -> dict[str, str]:
    """Makes this Python the build's python3, and tells the build where this Python finds packages such as torch."""
    # pip isolates a back end with these two variables, which would hide pip itself from the repository rules.
    variables = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    return variables | {
        "KERNEL_GRID_PYTHONPATH": os.pathsep.join([_THIS_PYTHON, *filter(os.path.isabs, sys.path[1:])]),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
    }


def _python_version() -> str:
    # "host" is Bazel's default, so it shares cached work with direct builds. It means the first python3 on PATH.
    python3 = Path(sys.executable).with_name("python3")
    if python3.exists() and python3.samefile(sys.executable):
        return "host"
    return _THIS_PYTHON


@contextlib.contextmanager
def built(project: Project, target: str, *flags: str) -> Iterator[list[Path]]:
    """Builds a target, and gives its files, which last until the block ends."""
    arguments = ["--symlink_prefix=/", f"--@deep_select//:python_version={_python_version()}", *project.flags, *flags]
    root, env = project.root, environment()
    # pip often builds in a folder that it then deletes, so leave no server and no output base. The disk cache stays.
    with tempfile.TemporaryDirectory(prefix="bazel-") as scratch:
        bazel = [*LAUNCHER, f"--output_base={scratch}/base"]
        try:
            if subprocess.run([*bazel, "build", *arguments, target], cwd=root, env=env, check=False).returncode:
                raise SystemExit(f"Bazel could not build {target}. Its messages are above.")
            query = [*bazel, "cquery", *arguments, "--output=files", target]
            paths = subprocess.check_output(query, cwd=root, env=env, text=True).splitlines()
            yield [Path(scratch, "base/execroot/_main", path) for path in paths]
        finally:
            subprocess.run([*bazel, "shutdown"], cwd=root, env=env, check=False)


def wheel_among(files: list[Path], target: str) -> Path:
    """A kernel_wheel gives the wheel itself, or a folder that holds it."""
    wheels = [wheel for file in files for wheel in [file, *file.glob("*")] if wheel.suffix == ".whl"]
    if len(wheels) != 1:
        raise SystemExit(f"{target} gives {len(wheels)} wheels, but should be one kernel_wheel.")
    return wheels[0]
