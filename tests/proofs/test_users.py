"""The ways in: pip, a machine without CUDA, and a module that depends on ours."""

import os
import re
import subprocess
import sys

import pytest

from tests.proofs.support import clean_python, member, run

DESCRIBE = """
import importlib.metadata, importlib.util, deep_select._native, deep_select._build_info as info
assert importlib.util.find_spec("torch") is None
print(importlib.metadata.version("deep_select"), *info.CUDA_ARCHS)
"""
OWN_TARGETS = """
load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_python//python:py_binary.bzl", "py_binary")

cc_binary(name = "program", srcs = ["program.cc"])
py_binary(name = "script", srcs = ["script.py"])
"""


def installed(source, tmp_path, *options, **variables):
    python = clean_python(tmp_path / "venv")
    run(python, "-m", "pip", "install", *options, source, env=os.environ | variables)
    return run(python, "-c", DESCRIBE, cwd=tmp_path).split()


def test_pip_installs_from_git_with_the_revision(fresh_checkout, tmp_path):
    revision = fresh_checkout.commit()
    found = installed(f"git+file://{fresh_checkout.root}", tmp_path, TORCH_CUDA_ARCH_LIST="9.0a")
    assert found == [f"1.0.0+g{revision}", "9.0a"]


def test_pip_installs_from_a_folder_without_git(fresh_checkout, tmp_path):
    assert installed(fresh_checkout.root, tmp_path, "--config-settings=config=cpu") == ["1.0.0"]


def test_pip_names_a_wrong_setting(checkout):
    command = [sys.executable, "-m", "pip", "wheel", "--config-settings=wheel=topk", checkout.root]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "Unknown wheel 'topk'. Choose from deep_select" in done.stdout + done.stderr


def test_cpu_fetches_nothing_of_cuda(fresh_checkout):
    fresh_checkout.bazel("test", "--config=cpu", "//:wheel", "//python/deep_select:wheel_test")
    fetched = [path.name for path in (fresh_checkout.output_base / "external").iterdir()]
    assert any("dlpack" in name for name in fetched)
    assert [name for name in fetched if re.search("cuda_(toolkit|inspector)|cutlass", name)] == []
    assert member(fresh_checkout.output("--config=cpu", "//:wheel"), "_build_info.py").endswith(b" = ()\n")


# The second is the example as it was released, which must go on working.
@pytest.mark.parametrize(("folder", "tests"), [("examples/external_module", 4), ("tests/proofs/released_example", 3)])
def test_another_module_builds_a_gated_wheel(fresh_checkout, folder, tests, tmp_path):
    fresh_checkout.workspace /= folder
    flags = ("--@deep_select//:cuda_archs=9.0a", f"--disk_cache={tmp_path}/cache")
    result = fresh_checkout.bazel("test", *flags, "//...")
    assert f"{tests} tests pass" in result.stdout
    assert (len(result.ran("CudaCompile")), len(result.ran("SpillGate"))) == (2, 1)

    # The wheel is in its folder even if the cache serves the build.
    fresh_checkout.bazel("clean")
    assert fresh_checkout.bazel("build", *flags, "//:wheel").ran("CudaCompile") == []
    assert len(list(fresh_checkout.workspace.glob("bazel-bin/wheel/*.whl"))) == 1

    for command in (["query", "//..."], ["mod", "graph"], ["version"], ["help"], ["shutdown"]):
        fresh_checkout.bazel(*command)


def test_another_module_keeps_its_own_toolchains(fresh_checkout):
    fresh_checkout.workspace /= "tests/proofs/released_example"
    own = fresh_checkout.workspace / "own"
    own.mkdir()
    (own / "BUILD.bazel").write_text(OWN_TARGETS)
    with (fresh_checkout.workspace / "MODULE.bazel").open("a") as module:
        module.write('bazel_dep(name = "rules_python", version = "1.7.0")\n')

    def our_toolchains(target):
        used = fresh_checkout.bazel("cquery", f"deps({target})").stdout
        return set(re.findall(r"third_party[~+](host_cc|python_host)//:(?:toolchain|runtime)\b", used))

    assert our_toolchains("//own:all") == set()
    assert our_toolchains("//:wheel") == {"host_cc"}
