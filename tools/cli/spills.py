"""The commands `spill-check` and `kernel-grid accept-spills`."""

import importlib.metadata
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from ..launcher.paths import ROOT, workspace
from ..pip_backend.bazel import LAUNCHER, environment
from ..spill_check import cli

# cuda_sources reads the file of this name beside its BUILD file.
_ACCEPTED_SPILLS = "accepted_spills.json"


def check() -> int:
    """Runs the checker with the cuobjdump that was installed with this distribution."""
    try:
        installed = importlib.metadata.files("nvidia-cuda-cuobjdump") or []
    except importlib.metadata.PackageNotFoundError:
        installed = []  # The checker then looks on PATH.
    for file in installed:
        if file.name == "cuobjdump":
            os.environ.setdefault("CUOBJDUMP", str(file.locate()))
    return cli.main(sys.argv[1:])


def _bazel(*arguments: str) -> list[str]:
    done = subprocess.run([*LAUNCHER, *arguments], env=environment(), stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.returncode)
    return done.stdout.splitlines()


def accept_spills(flags: list[str]) -> int:
    root = workspace()
    if root == ROOT and not Path.cwd().is_relative_to(ROOT):
        raise SystemExit("kernel-grid accept-spills: no MODULE.bazel is here or above. Run `kernel-grid init` first.")
    by_package = defaultdict(list)
    for label in _bazel("query", "kind(plain_cuda_objects, //...)"):
        by_package[label.removeprefix("//").partition(":")[0]].append(label)
    if not by_package:
        raise SystemExit("kernel-grid accept-spills: the project has no cuda_sources. A grid's row takes a `budget`.")

    flags = [*flags, "--output_groups=gate_inputs"]
    _bazel("build", *flags, *(label for labels in by_package.values() for label in labels))
    (execution_root,) = _bazel("info", "execution_root")
    for package, labels in by_package.items():
        paths = [f"{execution_root}/{path}" for path in _bazel("cquery", *flags, "--output=files", " + ".join(labels))]
        if not paths:
            raise SystemExit("kernel-grid accept-spills: these flags build no device code.")
        arguments = [word for path in paths if path.endswith(".expect.json") for word in ("--expect", path)]
        arguments += [path for path in paths if not path.endswith(".expect.json")]
        if status := cli.main(["--accept-to", str(root / package / _ACCEPTED_SPILLS), *arguments]):
            return status
    return 0
