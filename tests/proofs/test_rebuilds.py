"""What each kind of change recompiles, from Bazel's execution log."""

import pytest

from tests.proofs.support import DEMO, DEMO_FOLDER

FLAGS = ("--//:cuda_archs=8.0 9.0a", DEMO)


@pytest.fixture
def built(checkout):
    checkout.bazel("build", *FLAGS)
    return checkout


def names(spawns):
    return sorted(spawn.label.partition(":")[2] for spawn in spawns)


def test_nothing_changed(built):
    assert built.bazel("build", *FLAGS).spawns == []


def test_a_new_commit(built):
    revision = built.commit()
    result = built.bazel("build", "--config=ci", *FLAGS, BAZEL_REMOTE_CACHE="")
    assert f"demo-1.0.0+g{revision}-" in result.stderr
    assert result.ran("PyWheel")
    assert result.ran("CudaCompile") == result.ran("CppCompile") == []


def test_the_wheel_of_another_version_does_not_stay(built):
    built.bazel("build", "--//:local_version=new", *FLAGS)
    (wheel,) = (built.root / "bazel-bin" / DEMO_FOLDER).glob("wheel/*.whl")
    assert wheel.name.startswith("demo-1.0.0+new-")


def test_an_edit_to_python(built):
    built.replace(DEMO_FOLDER + "demo/__init__.py", "import", "import os\nimport")
    assert {spawn.mnemonic for spawn in built.bazel("build", *FLAGS).spawns} == {"PyWheel", "GatedWheel"}


def test_an_edit_to_the_binding(built):
    built.replace(DEMO_FOLDER + "binding.cc", "no such entry", "no entry")
    result = built.bazel("build", *FLAGS)
    assert names(result.ran("CppCompile")) == ["_native.so"]
    assert result.ran("CudaCompile") == result.ran("CudaInspect") == []


def test_another_python_version(built):
    for version in ("3.10", "3.11", "3.12", "3.13"):
        result = built.bazel("build", f"--//:python_version={version}", *FLAGS, check=False)
        if f"No python{version} was found" not in result.stderr:
            assert result.status == 0, result.stderr
            assert names(result.ran("CppCompile")) == ["_native.so"]
            assert result.ran("CudaCompile") == result.ran("CudaInspect") == []
            return
    pytest.fail("no supported Python")


def test_a_new_row(built):
    row = '{"Element": "f32", "order": "kRising", "threads": 32, "checked": True, "name": "new"}'
    built.replace(DEMO_FOLDER + "BUILD.bazel", "    rows = ", f"    rows = [{row}] + ")
    result = built.bazel("build", *FLAGS)
    assert names(result.ran("CudaCompile")) == ["fill_grid.new.sm_80", "fill_grid.new.sm_90a"]
    assert names(result.ran("CppCompile")) == ["fill_grid"]


def test_an_edit_to_the_kernel(built):
    built.replace(DEMO_FOLDER + "fill.cuh", "args.count - i", "-i")
    compiles = built.bazel("build", *FLAGS).ran("CudaCompile")
    assert len(compiles) == 3
    assert all(spawn.command[0].endswith("cuda_toolkit/nvidia/cu13/bin/nvcc") for spawn in compiles)
