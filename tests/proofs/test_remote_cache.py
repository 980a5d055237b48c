"""--config=ci against a real HTTP cache: nginx with WebDAV, on loopback."""

import os
import shutil
import signal
import subprocess
import time
from types import SimpleNamespace

import pytest

from tests.proofs.support import DEMO, free_port, sha256, write_program
from tools.testing.checkout import Checkout

FLAGS = ("--disk_cache=", "--//:cuda_archs=9.0a", "--//:local_version=", DEMO)
NGINX_CONF = """
daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events {{}}
http {{
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {{
    listen 127.0.0.1:{port};
    root data; dav_methods PUT; create_full_put_path on; client_max_body_size 0;
  }}
}}
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory, shared_checkout):
    """A server that the first checkout has filled."""
    folder = tmp_path_factory.mktemp("nginx")
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX_CONF.format(port=port))
    with subprocess.Popen(["nginx", "-p", folder, "-e", "stderr", "-c", "nginx.conf"]) as server:
        try:
            while not (folder / "nginx.pid").exists():
                assert server.poll() is None, "nginx did not start"
                time.sleep(0.05)
            cache = SimpleNamespace(server=server, url=f"http://127.0.0.1:{port}", data=folder / "data")
            assert len(build(shared_checkout, cache.url, "--config=ci").ran("CudaCompile")) == 2
            cache.wheel = sha256(shared_checkout.output(*FLAGS))
            yield cache
        finally:
            server.kill()


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    with Checkout(tmp_path_factory.mktemp("second")) as checkout:
        yield checkout


def build(checkout, url, *flags, **variables):
    """Builds from nothing but the remote cache."""
    checkout.bazel("clean")
    return checkout.bazel("build", *flags, *FLAGS, BAZEL_REMOTE_CACHE=url, **variables)


def assert_built_locally(checkout, result, cache):
    assert len(result.ran("CudaCompile")) == 2
    assert sha256(checkout.output(*FLAGS)) == cache.wheel


def test_a_second_checkout_runs_no_compile(cache, second):
    result = build(second, cache.url, "--config=ci_readonly")
    assert {"CudaCompile", "CppCompile", "CppLink"} <= {spawn.mnemonic for spawn in result.spawns}
    assert [spawn.mnemonic for spawn in result.spawns if not spawn.cached] == ["GatedWheel"]  # It only copies.
    assert sha256(second.output(*FLAGS)) == cache.wheel


def test_another_compiler_at_the_same_path_misses_and_the_read_only_form_stores_nothing(cache, second, tmp_path):
    compiler = tmp_path / "g++"
    flags = (f"--sandbox_add_mount_pair={tmp_path}",)
    write_program(compiler, f'exec {shutil.which(os.environ.get("CXX", "g++"))} "$@"')
    build(second, cache.url, "--config=ci", *flags, CXX=str(compiler))
    assert build(second, cache.url, "--config=ci", *flags, CXX=str(compiler)).ran("CudaCompile") == []

    compiler.write_text(compiler.read_text() + "# upgraded\n")
    stored = sorted(cache.data.rglob("*"))
    result = build(second, cache.url, "--config=ci_readonly", *flags, CXX=str(compiler))
    assert [len(result.ran(mnemonic)) for mnemonic in ("CudaCompile", "CppCompile", "CppLink")] == [2, 3, 1]
    assert sorted(cache.data.rglob("*")) == stored


def test_a_cache_that_does_not_answer(cache, second):
    cache.server.send_signal(signal.SIGSTOP)
    try:
        result = build(second, cache.url, "--config=ci_readonly", "--remote_timeout=1", "--remote_retries=0")
    finally:
        cache.server.send_signal(signal.SIGCONT)
    assert_built_locally(second, result, cache)


@pytest.mark.parametrize("store", ["cas", "ac"])
def test_a_cache_that_returns_corrupt_bytes(cache, second, store):
    for path in (cache.data / store).iterdir():
        path.write_bytes(bytes(byte ^ 0xFF for byte in path.read_bytes()))
    assert_built_locally(second, build(second, cache.url, "--config=ci_readonly"), cache)


def test_a_cache_that_is_down(cache, second):
    cache.server.kill()
    cache.server.wait()
    assert_built_locally(second, build(second, cache.url, "--config=ci"), cache)
