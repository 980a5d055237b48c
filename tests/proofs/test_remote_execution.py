"""--config=remote against a real Remote Execution API service: BuildBox, on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.proofs.support import DEMO, free_port, sha256

# REMOTE_TARGET=//:wheel proves the same of a real wheel, which takes minutes.
TARGET = os.environ.get("REMOTE_TARGET", DEMO)
# The worker's image. An action sees nothing else of the host.
IMAGE = {"/usr", "/lib", "/lib64", "/bin", "/etc", str(Path(sys.base_prefix).resolve())}


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    port = free_port()
    command = [
        "buildbox-casd",
        f"--bind=127.0.0.1:{port}",
        f"--buildbox-run={shutil.which('buildbox-run')}",
        "--jobs=2",
    ]
    command += [f"--runner-arg=--ro-bind-mount={Path(path).resolve()}:{path}" for path in IMAGE if Path(path).exists()]
    with subprocess.Popen([*command, tmp_path_factory.mktemp("buildbox")]) as server:
        try:
            while not listens(port):
                assert server.poll() is None, "BuildBox did not start"
                time.sleep(0.05)
            yield f"grpc://127.0.0.1:{port}"
        finally:
            server.terminate()


def build_remotely(checkout, address, *flags):
    checkout.bazel("clean")
    return checkout.bazel("build", "--config=remote", *flags, TARGET, check=False, BAZEL_REMOTE_EXECUTOR=address)


@pytest.fixture(scope="module")
def local(shared_checkout):
    shared_checkout.bazel("build", TARGET)
    wheel = shared_checkout.output(TARGET)
    return SimpleNamespace(path=wheel, sha256=sha256(wheel))


@pytest.fixture(scope="module")
def first(shared_checkout, service, local):
    result = build_remotely(shared_checkout, service)
    assert result.status == 0, result.stderr
    return result


def test_every_action_runs_there_and_gives_the_bytes_of_a_local_build(first, local, shared_checkout):
    assert {"CudaCompile", "CppCompile", "CppLink", "CudaInspect", "SpillGate"} <= {s.mnemonic for s in first.spawns}
    assert {spawn.runner for spawn in first.spawns} == {"remote"}
    assert sha256(local.path) == local.sha256
    outputs = shared_checkout.output_base / "execroot/_main/bazel-out"
    assert list(outputs.rglob("*.pic.o")) == []
    assert [sha256(wheel) for wheel in outputs.rglob("wheel/*.whl")] == [local.sha256]


def test_a_second_build_is_served_by_its_cache(first, local, service, shared_checkout):
    result = build_remotely(shared_checkout, service)
    assert len(result.spawns) == len(first.spawns)
    assert [spawn.mnemonic for spawn in result.spawns if spawn.runner != "remote cache hit"] == ["GatedWheel"]
    assert sha256(local.path) == local.sha256


def test_a_dead_service_is_an_error_and_leaves_no_wheel(local, shared_checkout):
    result = build_remotely(shared_checkout, f"grpc://127.0.0.1:{free_port()}", "--remote_retries=0")
    assert result.status != 0
    assert "Failed to query remote execution capabilities" in result.stderr
    assert not local.path.exists()
