"""The slowest proofs, which .ci/release runs."""

import json
import sys

import pytest

from tests.proofs.support import DEMO, GRACE_CONTAINER, NO_FLAG, clean_python, run, sha256
from tools.testing.checkout import Checkout

ONE_ARCH = "--//:cuda_archs=9.0a"


def test_the_sdist_builds(fresh_checkout, tmp_path):
    revision = fresh_checkout.commit()
    # This packs an sdist, and then builds the wheel from it.
    run(sys.executable, "-m", "build", "-Ccuda_archs=9.0a", "--outdir", tmp_path / "dist", fresh_checkout.root)
    wheel, sdist = sorted((tmp_path / "dist").iterdir())
    assert sdist.name == f"deep_select-1.0.0+g{revision}.tar.gz"
    assert wheel.name.startswith(f"deep_select-1.0.0+g{revision}-")
    python = clean_python(tmp_path / "venv")
    run(python, "-m", "pip", "install", wheel)
    run(python, "-c", "import deep_select._native", cwd=tmp_path)


def test_auditwheel_confirms_the_manylinux_tag(fresh_checkout):
    flags = ("--config=manylinux", ONE_ARCH)
    fresh_checkout.bazel("test", *flags, "//python/deep_select:wheel_test")
    wheel = fresh_checkout.output(*flags, "//:wheel")
    assert "-manylinux_2_28_" in wheel.name
    audit = json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel))
    policy, major, minor, _ = audit["overall_tag"].split("_", 3)
    assert policy == "manylinux"
    assert (int(major), int(minor)) <= (2, 28)


@pytest.mark.parametrize(("toolkit", "local_version"), [("12.9", "cu129"), ("13.5", "cu135")])
def test_every_wheel_passes_the_gate_with_another_toolkit(fresh_checkout, toolkit, local_version):
    result = fresh_checkout.bazel("build", f"--//:cuda_version={toolkit}", "//:wheels")
    assert result.stderr.count(f"-1.0.0+{local_version}-") == 4


def test_the_main_wheel_passes_the_gate_for_a_containers_architectures(fresh_checkout):
    fresh_checkout.bazel("build", NO_FLAG, "//:wheel", TORCH_CUDA_ARCH_LIST=GRACE_CONTAINER)


def test_the_newest_toolkit(fresh_checkout):
    flags = ("--//:cuda_version=13.5", ONE_ARCH)
    fresh_checkout.bazel("test", *flags, "//tests/tools/demo:all")
    assert fresh_checkout.output(*flags, DEMO).name.startswith("demo-1.0.0+cu135-")


def test_two_uncached_builds_give_the_same_bytes(tmp_path):
    hashes = []
    for checkout in [Checkout(tmp_path / folder) for folder in ("first", "second/with a space")]:
        with checkout:
            assert checkout.bazel("build", "--disk_cache=", ONE_ARCH, "//:wheel").ran("CudaCompile")
            hashes.append(sha256(checkout.output(ONE_ARCH, "//:wheel")))
    assert hashes[0] == hashes[1]
