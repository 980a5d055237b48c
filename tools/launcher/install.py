"""Finds a Bazel that will do, or installs one into the user's cache."""

import fcntl
import itertools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .errors import note, stop
from .paths import ROOT, cache_dir, home_is_writable
from .version import Version, Wanted, parse, spell

# Written last, with the names of the programs and libraries that were installed.
_MANIFEST = "installed"


def bazel_command(wanted: Wanted) -> list[str]:
    """The command that starts Bazel. Sets the environment that it needs."""
    # Bazelisk and Debian's wrapper name the binary that they chose.
    real = os.environ.pop("BAZEL_REAL", None)
    if real and wanted.accepts(_version_of(real)):
        return [real]
    # Without these, Bazelisk would hand over to this launcher again, or fetch its newest release.
    release = spell(wanted.preferred) + (".x" if len(wanted.preferred) == 1 else "")
    bazelisk = {"BAZELISK_SKIP_WRAPPER": "true", "USE_BAZEL_VERSION": release}
    prefix = cache_dir() / f"bazel-{spell(wanted.preferred)}"
    for name, folder in itertools.product(("bazel-real", "bazel", "bazelisk"), dict.fromkeys(os.get_exec_path())):
        found = shutil.which(name, path=folder)
        if not found or Path(found).resolve() == ROOT / "tools/bazel":
            continue
        # A Bazelisk that cannot download would delay every start.
        if "bazelisk" in str(Path(found).resolve()) and _is_installed(prefix):
            continue
        if wanted.accepts(version := _version_of(found, **bazelisk)):
            os.environ.update(bazelisk, USE_BAZEL_VERSION=spell(version))
            found_prefix = Path(found).parents[1]
            from_conda = name == "bazel-real" and (found_prefix / "conda-meta").is_dir()
            return _conda_command(found_prefix) if from_conda else [found]
    if not _is_installed(prefix):
        _install(prefix, spell(wanted.preferred))
    return _conda_command(prefix)


def _version_of(binary: str, **variables: str) -> Version:
    try:
        result = subprocess.run([binary, "--version"], env=os.environ | variables, capture_output=True, check=False)
    except OSError as error:
        note(f"passing over {binary}, which cannot be run ({error.strerror}).")
        return ()
    match = re.match(r"bazel (\S+)", result.stdout.decode(errors="replace"))
    return parse(match[1]) if match else ()


def _conda_command(prefix: Path) -> list[str]:
    # This Bazel's helper programs find their libraries by a relative path, so it must unpack them under its prefix.
    return [
        str(prefix / "bin/bazel-real"),
        f"--output_user_root={prefix}/share/bazel",
        f"--server_javabase={prefix}/lib/jvm",
    ]


def _is_installed(prefix: Path) -> bool:
    try:
        names = (prefix / _MANIFEST).read_text().splitlines() or ["lib/jvm/bin/java"]
    except OSError:
        return False
    return os.access(prefix / "bin/bazel-real", os.X_OK) and all(os.path.exists(f"{prefix}/{name}") for name in names)


def _install(prefix: Path, version: str) -> None:
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not conda:
        stop(
            f"Bazel {version} is needed, and there is nothing here to install it with. Put one of these on PATH: "
            f"bazel {version}; Bazelisk (npm install -g @bazel/bazelisk); or conda-forge's micromamba, mamba or conda."
        )
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _is_installed(prefix):
            return
        note(f"{'repairing' if prefix.exists() else 'installing'} Bazel {version} in {prefix}")
        _remove(prefix)
        # With -q, micromamba would not say why it failed.
        command = [conda, "create", "-y", "-p", str(prefix), "--override-channels", "-c", "conda-forge"]
        command.append(f"bazel={version}")
        elsewhere = {
            "CONDA_PKGS_DIRS": str(prefix.with_name("conda")),
            "MAMBA_ROOT_PREFIX": str(prefix.with_name("mamba")),
        }
        env = os.environ if home_is_writable() else elsewhere | dict(os.environ)
        result = subprocess.run(command, env=env, capture_output=True, check=False)
        if result.returncode != 0:
            sys.stderr.write(result.stderr.decode(errors="replace"))
            stop(f"`{' '.join(command)}` failed. Mend that, or put Bazelisk on PATH.")
        files = [path for pattern in ("bin/*", "lib/*.so*", "lib/jvm/**/*") for path in prefix.glob(pattern)]
        (prefix / _MANIFEST).write_text("".join(f"{path.relative_to(prefix)}\n" for path in files if path.is_file()))


def _remove(prefix: Path) -> None:
    """Removes what an interrupted or damaged install left. Bazel makes the folders of its outputs read-only."""
    (prefix / _MANIFEST).unlink(missing_ok=True)
    for parent, folders, _ in os.walk(prefix):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(0o700)
    shutil.rmtree(prefix, ignore_errors=True)
