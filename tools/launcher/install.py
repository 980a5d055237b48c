"""Finds a Bazel of the pinned version, or installs one into the user's cache."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .paths import ROOT, cache_dir


def bazel_command() -> list[str]:
    """The command that starts Bazel. Sets the environment that it needs."""
    version = (ROOT / ".bazelversion").read_text().strip()
    # Bazelisk and Debian's wrapper name the binary that they chose.
    real = os.environ.pop("BAZEL_REAL", None)
    if real and _version_of(real) == version:
        return [real]
    # Without these, Bazelisk would hand over to this launcher again, or fetch its newest release.
    os.environ.update(BAZELISK_SKIP_WRAPPER="true", USE_BAZEL_VERSION=version)
    prefix = cache_dir() / f"bazel-{version}"
    if (prefix / "installed").exists():
        return _conda_command(prefix)
    for name in ("bazel-real", "bazel", "bazelisk"):
        found = shutil.which(name)
        if found and Path(found).resolve() != ROOT / "tools/bazel" and _version_of(found) == version:
            found_prefix = Path(found).parents[1]
            from_conda = name == "bazel-real" and (found_prefix / "conda-meta").is_dir()
            return _conda_command(found_prefix) if from_conda else [found]
    _install(prefix, version)
    return _conda_command(prefix)


def _version_of(binary: str) -> str | None:
    result = subprocess.run([binary, "--version"], capture_output=True, text=True, check=False)
    match = re.match(r"bazel (\d+\.\d+\.\d+)", result.stdout)
    return match[1] if match else None


def _conda_command(prefix: Path) -> list[str]:
    # This Bazel's helper programs find their libraries by a relative path, so it must unpack them under its prefix.
    return [
        str(prefix / "bin/bazel-real"),
        f"--output_user_root={prefix}/share/bazel",
        f"--server_javabase={prefix}/lib/jvm",
    ]


def _install(prefix: Path, version: str) -> None:
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not conda:
        sys.exit(
            f"tools/bazel: Bazel {version} is needed, and there is nothing here to install it with. Put one of these "
            f"on PATH: bazel {version}; Bazelisk (npm install -g @bazel/bazelisk); or conda-forge's micromamba, mamba "
            "or conda."
        )
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (prefix / "installed").exists():
            return
        print(f"tools/bazel: installing Bazel {version} into {prefix}", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
        command = [conda, "create", "-qy", "-p", str(prefix), "--override-channels", "-c", "conda-forge"]
        command.append(f"bazel={version}")
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
            sys.exit(f"tools/bazel: `{' '.join(command)}` failed. Mend that, or put Bazelisk on PATH.")
        (prefix / "installed").touch()
