"""Proofs about the build itself. They start Bazel, so .ci/run and .ci/release run them, and `bazel test` does not."""

import pytest

from tools.testing.checkout import Checkout


@pytest.fixture(scope="session")
def shared_checkout(tmp_path_factory):
    with Checkout(tmp_path_factory.mktemp("shared")) as checkout:
        # Without the user's disk cache, an action that does not run is one that Bazel did not need.
        (checkout.root / "user.bazelrc").write_text("build --disk_cache= --//:cuda_archs=9.0a\n")
        checkout.commit()
        yield checkout


@pytest.fixture
def checkout(shared_checkout):
    """One server for most proofs. The edits of each are undone."""
    files = [path for path in (shared_checkout.root / "tests/tools/demo").rglob("*") if path.is_file()]
    before = {path: path.read_bytes() for path in files}
    yield shared_checkout
    for path, data in before.items():
        path.write_bytes(data)


@pytest.fixture
def fresh_checkout(tmp_path):
    with Checkout(tmp_path) as checkout:
        yield checkout
