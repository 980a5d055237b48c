"""Builds a wheel for the Python that runs pip."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ..launcher.paths import ROOT
from ..launcher.revision import local_version
from .settings import ConfigSettings, parse


def _python_version() -> str:
    # "host" is Bazel's default, so it shares cached work with direct builds. It means the first python3 on PATH.
    python3 = Path(sys.executable).with_name("python3")
    if python3.exists() and python3.samefile(sys.executable):
        return "host"
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def build_wheel(
    wheel_directory: str, config_settings: ConfigSettings = None, metadata_directory: str | None = None
) -> str:
    settings = parse(config_settings)
    target = f"//:{settings.wheel}_wheel"
    flags = [f"--config={name}" for name in settings.config.split()] + [
        "--symlink_prefix=/",
        f"--//:cuda_archs={settings.cuda_archs}",
        f"--//:local_version={local_version(ROOT)}",
        f"--//:python_version={_python_version()}",
    ]
    # pip isolates us with these two variables, which would hide pip itself from the repository rules.
    env = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env.get("PATH", os.defpath)])

    # pip often builds in a folder that it then deletes, so leave no server and no output base. The disk cache stays.
    with tempfile.TemporaryDirectory(prefix="bazel-") as scratch:
        bazel = [sys.executable, str(ROOT / "tools/bazel"), f"--output_base={scratch}/base"]
        try:
            if subprocess.run([*bazel, "build", *flags, target], cwd=ROOT, env=env, check=False).returncode:
                raise SystemExit(f"Bazel could not build {target}. Its messages are above.")
            query = [*bazel, "cquery", *flags, "--output=files", target]
            path = subprocess.check_output(query, cwd=ROOT, env=env, text=True).strip()
            wheel = Path(scratch, "base/execroot/_main", path)
            shutil.copyfile(wheel, Path(wheel_directory, wheel.name))
        finally:
            subprocess.run([*bazel, "shutdown"], cwd=ROOT, env=env, check=False)
    return wheel.name
