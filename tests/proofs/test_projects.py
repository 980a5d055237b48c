"""The projects of tests/projects, moved from their setup.py with the kernel-grid wheel, built, and run."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.proofs.support import clean_python, run
from tools.launcher.paths import ROOT

HAS_PADDLE = platform.machine() == "x86_64"


@dataclass
class Project:
    root: Path
    programs: Path  # of the environment that has kernel-grid and the frameworks

    def run(self, program, *arguments):
        return run(self.programs / program, *arguments, cwd=self.root)

    def fails(self, program, *arguments):
        done = subprocess.run([self.programs / program, *arguments], cwd=self.root, capture_output=True, text=True)
        assert done.returncode != 0
        return done.stdout + done.stderr

    def prints(self, code):
        """Away from the project's folder, so that Python imports what is installed."""
        return run(self.programs / "python", "-c", code, cwd=self.root.parent).splitlines()[-1]

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new, 1))

    def append(self, name, text):
        with open(self.root / name, "a") as file:
            file.write(text)


@pytest.fixture(scope="module")
def programs(shared_checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    sites = ["@pypi//torch:site"] + (["@pypi//paddle:site"] if HAS_PADDLE else [])
    shared_checkout.bazel("build", "//:tools_wheel", *sites)
    wheel = shutil.copy(shared_checkout.output("//:tools_wheel"), folder)
    python = clean_python(folder / "venv")
    run(python, "-m", "pip", "install", "--no-compile", wheel)
    # The frameworks come from the folders that the tests of the wheels use, and are not installed again.
    paths = [shared_checkout.bazel("cquery", "--output=files", site).stdout.strip() for site in sites]
    folders = [(shared_checkout.output_base / path).read_text().splitlines()[0] for path in paths]
    (site_packages,) = folder.glob("venv/lib/python*/site-packages")
    (site_packages / "frameworks.pth").write_text("\n".join(folders) + "\n")
    return python.parent


@pytest.fixture
def moved(programs, tmp_path):
    projects = []

    def move(name):
        projects.append(Project(Path(shutil.copytree(ROOT / "tests/projects" / name, tmp_path / "project")), programs))
        projects[-1].run("kernel-grid", "init")
        return projects[-1]

    yield move
    for project in projects:
        if (project.root / "bazel-out").exists():
            project.run("kernel-grid", "bazel", "clean", "--expunge")


def test_a_torch_extension_goes_through_the_gate_and_installs_as_editable(moved):
    project = moved("torch_op")
    refusal = project.fails("kernel-grid", "bazel", "build", "//:wheel")
    assert "smooth_kernel(float*) for sm_90" in refusal
    assert "kernel-grid accept-spills" in refusal
    assert "--@deep_select//:spill_gate=false" in refusal

    project.run("kernel-grid", "accept-spills")
    assert "smooth_kernel" in (project.root / "accepted_spills.json").read_text()
    assert "3 tests pass" in project.run("kernel-grid", "bazel", "test", "//...")
    (wheel,) = project.root.glob("bazel-bin/wheel/*.whl")
    assert "smooth_kernel" in project.fails("spill-check", wheel)
    project.run("spill-check", "--accepted", "accepted_spills.json", wheel)

    project.edit("csrc/smooth.cu", "#include <smooth.h>\n", "#include <smooth.h>\n#undef TERMS\n#define TERMS 80\n")
    assert "smooth_kernel" in project.fails("kernel-grid", "bazel", "build", "//:wheel")
    project.edit("csrc/smooth.cu", "#define TERMS 80", "#define TERMS 4")

    assert project.run("kernel-grid", "bazel", "query", "kind(cc_binary, //...)") == "//:torch_op._C.so\n"
    project.run("kernel-grid", "bazel", "run", "@deep_select//:compile_commands")
    commands = json.loads((project.root / "compile_commands.json").read_text())
    assert {"csrc/binding.cpp", "csrc/smooth.cu"} <= {command["file"] for command in commands}

    project.run("pip", "install", "--no-build-isolation", "--no-deps", "-e", ".")
    assert project.prints("import torch, torch_op; print(torch_op.twice(torch.arange(3)).tolist())") == "[0, 2, 4]"
    project.append("torch_op/__init__.py", "EDITED = 'without a build'\n")
    assert project.prints("import torch_op; print(torch_op.EDITED)") == "without a build"


def test_the_stable_abi_gives_an_abi3_wheel(moved):
    project = moved("stable_op")
    project.run("pip", "wheel", "--no-build-isolation", "--no-deps", "--wheel-dir=dist", ".")
    (wheel,) = (project.root / "dist").iterdir()
    assert wheel.name.startswith("stable_op-0.4-cp310-abi3-linux_")
    project.run("pip", "install", "--no-deps", wheel)
    assert project.prints("import torch, stable_op; print(stable_op.count(torch.ones(2, 3)))") == "6"


@pytest.mark.skipif(not HAS_PADDLE, reason="Paddle has no wheel for this processor")
def test_a_paddle_operator_runs(moved):
    project = moved("paddle_op")
    project.run("pip", "install", "--no-build-isolation", ".")
    assert (
        project.prints("import paddle, paddle_op; print(paddle_op.add_one(paddle.ones([2])).tolist())") == "[2.0, 2.0]"
    )


def test_cython_modules_build_in_isolation_from_the_source_distribution(moved):
    project = moved("cython_op")
    run(sys.executable, "-m", "build", project.root)  # This Python has neither kernel-grid nor NumPy.
    wheel, sdist = sorted((project.root / "dist").iterdir())
    with tarfile.open(sdist) as archive:
        assert "cython_op-3.0/cython_op/system_linux.pyx" in archive.getnames()
    project.run("pip", "install", wheel)
    assert project.run("cython-op") == "linux 42\n"

    # pip isolates a build in another way than `build` does.
    python = clean_python(project.root.parent / "empty")
    run(python, "-m", "pip", "install", project.root)
    assert run(python.with_name("cython-op")) == "linux 42\n"


PINS = """
third_party = use_extension("@deep_select//third_party:extension.bzl", "third_party")
third_party.packages(name = "six", requirements = ["six==1.16.0"])
third_party.headers(
    name = "older_cutlass",
    includes = ["cutlass_library/source/include"],
    sha256 = "013147221a63500205da233ae02e6262463917f3fe39cb09efbca37bfd1c39f9",
    wheel = "nvidia_cutlass-3.8.0.0-py3-none-any.whl",
)
use_repo(third_party, "older_cutlass", "six")
"""

PINNED_TARGETS = """
load("@deep_select//tools:defs.bzl", "kernel_wheel", "pytest_test", "python_extension")

python_extension(name = "version", srcs = ["version.cc"], exports = ["major"], deps = ["@older_cutlass"])
kernel_wheel(name = "wheel", distribution = "pinned", extensions = [":version"], version = "1")
pytest_test(name = "test", srcs = ["test_pins.py"], packages = ["@six"], wheels = [":wheel"])
"""

PINNED_TEST = """
import ctypes, importlib.metadata, importlib.util, six

def test_pins():
    assert six.__version__ == "1.16.0"
    assert ctypes.CDLL(importlib.util.find_spec("version").origin).major() == 3
    assert "nvidia_cutlass-3.8" in importlib.metadata.distribution("pinned").read_text("licenses/THIRD_PARTY_NOTICES")
"""


def test_a_project_pins_its_own_packages_and_headers(moved):
    project = moved("cython_op")
    project.append("MODULE.bazel", PINS)
    os.mkdir(project.root / "pinned")
    project.append("pinned/BUILD.bazel", PINNED_TARGETS)
    project.append("pinned/test_pins.py", PINNED_TEST)
    project.append(
        "pinned/version.cc", '#include <cutlass/version.h>\nextern "C" int major() { return CUTLASS_MAJOR; }\n'
    )
    assert "1 test passes" in project.run("kernel-grid", "bazel", "test", "//pinned:test")
