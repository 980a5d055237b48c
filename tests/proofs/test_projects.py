"""The projects of tests/projects, moved from their setup.py with the kernel-grid wheel, built, and run."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.proofs.support import clean_python, run
from tools.launcher.paths import ROOT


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
    sites = ["@pypi//torch:site"]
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
