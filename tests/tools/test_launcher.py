"""tools/bazel, with stand-ins for Bazel and conda, and a registry on loopback."""

import http.server
import os
import socket
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import pytest

from tools.launcher import mode
from tools.launcher.revision import local_version

FAKE_BAZEL = '#!/bin/sh\nif [ "$1" = --version ]; then echo "bazel {}"; else echo "$0" "$@"; fi\n'


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def launch(tmp_path):
    def run(*arguments, **variables):
        env = {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path), "BAZEL_RULES": "upstream"} | variables
        command = [sys.executable, Path("tools/bazel").absolute(), *arguments]
        return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.fixture
def bazel(tmp_path):
    write_program(tmp_path / "bin/bazel", FAKE_BAZEL.format("7.7.1"))


def test_says_what_to_install(launch, tmp_path):
    write_program(tmp_path / "bin/bazel", FAKE_BAZEL.format("9.0.0"))
    result = launch("build")
    assert result.returncode == 1
    assert all(word in result.stderr for word in ("Bazel 7.7.1", "Bazelisk", "micromamba"))


def test_installs_once_with_conda(launch, tmp_path):
    write_program(tmp_path / "real", FAKE_BAZEL.format("7.7.1"))
    conda = '#!/bin/sh\nPATH=/usr/bin:/bin\necho "$@" >>~/calls; mkdir -p "$4/bin"; cp ~/real "$4/bin/bazel-real"\n'
    write_program(tmp_path / "bin/mamba", conda)
    for _ in range(2):
        assert launch("build").stdout.startswith(f"{tmp_path}/.cache/deep_select/bazel-7.7.1/bin/bazel-real ")
    (call,) = (tmp_path / "calls").read_text().splitlines()
    assert call.endswith("-c conda-forge bazel=7.7.1")


def test_uses_the_binary_that_bazelisk_hands_over(launch, tmp_path):
    write_program(tmp_path / "real", FAKE_BAZEL.format("7.7.1"))
    assert launch("info", BAZEL_REAL=str(tmp_path / "real")).stdout == f"{tmp_path}/real info\n"


def test_flags_go_after_the_command(launch, bazel):
    words = launch("--batch", "run", "//a", "--", "--config=ci", BAZEL_RULES="bundled").stdout.split()
    assert words[1:] == ["--batch", "run", "--config=bundled_rules", "//a", "--", "--config=ci"]


@pytest.mark.parametrize("config", [["--config=ci"], ["--config", "ci_readonly"]])
def test_ci_gets_the_remote_cache(launch, bazel, config):
    assert "--remote_cache=URL" in launch("build", *config, BAZEL_REMOTE_CACHE="URL").stdout.split()
    assert "--remote_cache" not in launch("build", BAZEL_REMOTE_CACHE="URL").stdout
    assert "BAZEL_REMOTE_CACHE is not set" in launch("build", *config).stderr


def test_rejects_an_unknown_mode(launch, bazel):
    assert "'both', but must be 'upstream' or 'bundled'" in launch("build", BAZEL_RULES="both").stderr


@pytest.fixture
def unset_mode(monkeypatch, tmp_path):
    monkeypatch.delenv("BAZEL_RULES", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "*")


def test_remembers_for_a_day_that_the_registry_answered(unset_mode, tmp_path, capsys):
    (tmp_path / "bazel_registry.json").write_text("{}")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request).start()
        url = f"http://127.0.0.1:{server.server_port}"
        assert mode.rules_mode(url) == "upstream"
    assert mode.rules_mode(url) == "upstream"
    assert "bundled" not in capsys.readouterr().err
    os.utime(tmp_path / "deep_select/rules_mode", (0, time.time() - 25 * 3600))
    assert mode.rules_mode(url) == "bundled"


def test_falls_back_in_one_line_when_the_registry_is_silent(unset_mode, capsys):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert mode.rules_mode(f"http://127.0.0.1:{silent.getsockname()[1]}") == "bundled"
    (line,) = capsys.readouterr().err.splitlines()
    assert "using the bundled rules" in line


def test_the_revision_is_empty_without_git_unless_an_sdist_carries_it(tmp_path):
    assert local_version(tmp_path) == ""
    (tmp_path / "REVISION").write_text("g12345678\n")
    assert local_version(tmp_path) == "g12345678"
