"""A scratch copy of the repository with a Bazel server of its own, for the proofs and the rebuild benchmark."""

import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from ..launcher.paths import ROOT
from ..pip_backend.sdist import source_files


@dataclass(frozen=True)
class Spawn:
    """One entry of Bazel's execution log."""

    mnemonic: str
    label: str
    command: list[str]
    cached: bool
    runner: str  # Such as "linux-sandbox", "remote" or "remote cache hit".


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str
    seconds: float
    spawns: list[Spawn]

    def ran(self, mnemonic: str) -> list[Spawn]:
        """The actions of one kind that no cache served."""
        return [spawn for spawn in self.spawns if spawn.mnemonic == mnemonic and not spawn.cached]


class Checkout:
    def __init__(self, folder: Path) -> None:
        self.root = folder / "repository"
        self.output_base = folder / "output_base"
        self.workspace = self.root
        self._log = folder / "execution.json"
        for name in source_files(ROOT):
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, self.root / name)

    def __enter__(self) -> "Checkout":
        return self

    def __exit__(self, *_: object) -> None:
        if self.output_base.exists():
            self.bazel("clean", "--expunge", check=False)

    def bazel(self, command: str, *arguments: str, check: bool = True, **variables: str) -> Result:
        self._log.unlink(missing_ok=True)
        flags = [f"--execution_log_json_file={self._log}"] if command in ("build", "test") else []
        start = time.monotonic()
        done = subprocess.run(
            [self.root / "tools/bazel", f"--output_base={self.output_base}", command, *flags, *arguments],
            cwd=self.workspace,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        if check and done.returncode != 0:
            raise RuntimeError(f"bazel {command} {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
        return Result(done.returncode, done.stdout, done.stderr, time.monotonic() - start, self._spawns())

    def output(self, *arguments: str) -> Path:
        """The one file of a target that has been built with the same flags."""
        path = self.bazel("cquery", "--output=files", *arguments).stdout.strip()
        return self.output_base / "execroot/_main" / path

    def replace(self, name: str, old: str, new: str) -> None:
        text = (self.root / name).read_text()
        if old not in text:
            raise ValueError(f"{name} does not contain {old!r}")
        (self.root / name).write_text(text.replace(old, new, 1))

    def commit(self) -> str:
        """Commits everything, and returns the revision."""
        git = ["git", "-C", str(self.root), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for command in (["init", "-q"], ["add", "-A"], ["commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "."]):
            subprocess.run(git + command, capture_output=True, check=True)
        return subprocess.check_output([*git, "rev-parse", "--short=8", "HEAD"], text=True).strip()

    def _spawns(self) -> list[Spawn]:
        text = self._log.read_text() if self._log.exists() else ""
        # The log is JSON objects, one after another.
        entries = json.loads("[" + text.replace("\n}{\n", "\n},{\n") + "]")
        return [Spawn(e["mnemonic"], e["targetLabel"], e["commandArgs"], e["cacheHit"], e["runner"]) for e in entries]
