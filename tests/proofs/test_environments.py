"""Where users build: NVIDIA's PyTorch containers, an Arm host, and other CUDA toolkits."""

import os

import pytest

from tests.proofs.support import (
    DEMO,
    GRACE_CONTAINER,
    NO_FLAG,
    X86_CONTAINER,
    codes,
    cuda_commands,
    member,
    write_program,
)
from tests.tools.failing_conda import CONDA_REASON, FAILING_CONDA

BOTH = {"sm_80", "sm_86", "sm_90a", "sm_100", "sm_100a", "sm_120", "compute_120"}


@pytest.mark.parametrize(("archs", "wanted"), [(X86_CONTAINER, BOTH), (GRACE_CONTAINER, BOTH | {"sm_110"})])
def test_a_containers_architectures(checkout, archs, wanted):
    log = checkout.bazel("build", "--nobuild", NO_FLAG, "//:wheel", TORCH_CUDA_ARCH_LIST=archs).stderr
    assert log.count(" leaves out ") == log.count(" leaves out 7.5 of TORCH_CUDA_ARCH_LIST") == ("7.5" in archs)
    assert codes(cuda_commands(checkout, NO_FLAG, target="//:wheels", TORCH_CUDA_ARCH_LIST=archs)) == wanted
    gemm = cuda_commands(checkout, NO_FLAG, target="//:grouped_gemm_wheel", TORCH_CUDA_ARCH_LIST=archs)
    assert codes([command for command in gemm if "/gmm/hopper/" in command.split()[-1]]) == {"sm_90a"}
    assert codes([command for command in gemm if "/gmm/blackwell/" in command.split()[-1]]) == {"sm_100a"}


def test_the_flag_refuses_what_the_variable_leaves_out(checkout):
    result = checkout.bazel("build", "--nobuild", "--//:cuda_archs=7.5 8.0", "//:wheel", check=False)
    assert "would hold no kernel for 7.5" in result.stderr
    result = checkout.bazel("build", "--//:cuda_version=12.9", "--//:cuda_archs=11.0", DEMO, check=False)
    assert "'11.0' needs CUDA 13" in result.stderr


def test_a_containers_pip_settings_do_not_veto_the_pins(checkout, tmp_path):
    (tmp_path / "constraints.txt").write_text("pybind11==3.0.1\n")
    variables = {"PIP_CONSTRAINT": str(tmp_path / "constraints.txt"), "PIP_REQUIRE_VIRTUALENV": "true"}
    checkout.bazel("fetch", "--force", "--repo=@pybind11", f"--repository_cache={tmp_path / 'empty'}", **variables)
    assert list((tmp_path / "empty").rglob("file"))


@pytest.mark.parametrize("repository", ["@cuda_12_9", "@manylinux_cc"])
def test_a_failed_download_gives_condas_reason(fresh_checkout, tmp_path, repository):
    fresh_checkout.bazel("version")  # Installs Bazel, while conda still works.
    write_program(tmp_path / "micromamba", FAILING_CONDA)
    flags = [f"--repo_env=PATH={tmp_path}:{os.environ['PATH']}", f"--repo_env=XDG_CACHE_HOME={tmp_path / 'cache'}"]
    result = fresh_checkout.bazel("fetch", f"--repo={repository}", "--repository_cache=", *flags, check=False)
    assert (result.status != 0, CONDA_REASON in result.stderr) == (True, True), result.stderr


def test_arm_skips_the_tests_that_need_paddle(checkout):
    (checkout.root / "arm").mkdir()
    constraints = ["@platforms//cpu:aarch64", "@platforms//os:linux"]
    (checkout.root / "arm/BUILD.bazel").write_text(f'platform(name = "arm", constraint_values = {constraints})')
    target = "//tests/python/moe_ops:paddle_test"
    result = checkout.bazel("build", "--nobuild", "--platforms=//arm", target, check=False)
    assert "is incompatible and cannot be built" in result.stderr


def test_cuda_12_pinned_and_as_a_local_toolkit(checkout):
    flags = ("--//:cuda_version=12.9", DEMO)
    result = checkout.bazel("test", *flags, DEMO + "_test", DEMO + "_spill_test")
    assert [spawn.command[0].endswith("/cu12/bin/nvcc") for spawn in result.ran("CudaCompile")] == [True, True]
    assert checkout.output(*flags).name.startswith("demo-1.0.0+cu129-")

    (home,) = checkout.output_base.glob("external/*cuda_12_9/nvidia/cu12")
    result = checkout.bazel("build", "--//:cuda_version=local", DEMO, CUDA_HOME=str(home))
    assert ["cuda_local/" in spawn.command[0] for spawn in result.ran("CudaCompile")] == [True, True]
    (wheel,) = (checkout.root / "bazel-bin/tests/tools/demo/wheel").iterdir()
    assert b"Version: 1.0.0+cu129\n" in member(wheel, "METADATA")

    result = checkout.bazel("build", "--//:cuda_version=local", DEMO, check=False, CUDA_HOME=str(home / "lib"))
    assert "Set CUDA_HOME to the toolkit's folder" in result.stderr
