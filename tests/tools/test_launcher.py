"""tools/bazel, with stand-ins for Bazel and conda, and a registry on loopback."""

import http.server
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import pytest

from tests.tools.failing_conda import CONDA_REASON, FAILING_CONDA
from tools.launcher import main, mode
from tools.launcher.revision import local_version

FAKE_BAZEL = '#!/bin/sh\nif [ "$1" = --version ]; then echo "bazel {}"; else echo "$0" "$@"; fi\n'


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def root(tmp_path):
    """A copy of the launcher, in a folder whose name must be quoted."""
    root = tmp_path / "a checkout"
    shutil.copytree("tools/launcher", root / "tools/launcher")
    for name in ("tools/bazel", ".bazelversion"):
        shutil.copy(name, root / name)
    rc = "common:x --registry=file://%workspace%/a\ncommon:x --sandbox_add_mount_pair=/tmp\n"
    write_program(root / "third_party/bundled_rules/bundled.bazelrc", rc)
    return root


@pytest.fixture
def launch(tmp_path):
    def run(*arguments, launcher="tools/bazel", **variables):
        env = {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path), "BAZEL_RULES": "upstream"} | variables
        # The tests' own folder may lie below a module.
        (tmp_path / "MODULE.bazel").touch()
        command = [sys.executable, Path(launcher).absolute(), *arguments]
        result = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def conda(tmp_path):
    """Returns the calls that it has had."""
    write_program(tmp_path / "real", FAKE_BAZEL.format("0"))
    script = f"""#!/bin/sh
        PATH=/usr/bin:/bin; echo "$@" >>{tmp_path}/calls
        mkdir -p "$4/bin" "$4/lib"; cp {tmp_path}/real "$4/bin/bazel-real"; touch "$4/lib/liba.so.1"
        [ -z "$INTERRUPT" ] || kill -INT $PPID
    """
    write_program(tmp_path / "bin/mamba", script)
    return lambda: (tmp_path / "calls").read_text().splitlines()


@pytest.fixture
def bazel(tmp_path):
    write_program(tmp_path / "bin/bazel", FAKE_BAZEL.format("7.7.1"))


def refusal(result):
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    return line


@pytest.mark.parametrize(
    ("rules", "found", "needed"),
    [("upstream", "7.4.1", "9.0.0"), ("upstream", "10.0.0", "9.0.0"), ("bundled", "9.0.0", "7.7.1")],
)
def test_says_what_to_install(launch, tmp_path, rules, found, needed):
    write_program(tmp_path / "bin/bazel", FAKE_BAZEL.format(found))
    line = refusal(launch("build", BAZEL_RULES=rules))
    assert all(word in line for word in (f"Bazel {needed}", "Bazelisk", "micromamba"))


@pytest.mark.parametrize("version", ["7.7.1", "8.4.2", "9.0.0- (@non-git)", "9.2.0"])
def test_uses_any_supported_bazel_on_path(launch, tmp_path, version):
    write_program(tmp_path / "bin/bazel", FAKE_BAZEL.format(version))
    assert launch("info").stdout == f"{tmp_path}/bin/bazel info\n"


@pytest.mark.parametrize(
    ("rules", "pin", "version"),
    [
        ("upstream", "", "9.0.0"),
        ("bundled", "", "7.7.1"),
        ("upstream", "8.4.2\n", "8.4.2"),
        ("upstream", "7.x", "7.7.1"),
        ("upstream", "latest", "9.0.0"),
    ],
)
def test_installs_once_with_conda(launch, root, tmp_path, conda, rules, pin, version):
    (tmp_path / ".bazelversion").write_text(pin)
    for _ in range(2):
        output = launch("build", launcher=root / "tools/bazel", BAZEL_RULES=rules).stdout
        assert output.startswith(f"{tmp_path}/.cache/deep_select/bazel-{version}/bin/bazel-real ")
    (call,) = conda()
    assert call.endswith(f"-c conda-forge bazel={version}")


def test_a_module_that_pins_bazel_gets_that_one_or_the_reason(launch, tmp_path, bazel):
    (tmp_path / ".bazelversion").write_text("9.0.0\n")
    assert "Bazel 9.0.0 is needed" in refusal(launch("build"))
    assert "the bundled rules need Bazel 7" in refusal(launch("build", BAZEL_RULES="bundled"))
    assert launch("build", USE_BAZEL_VERSION="7.7.1").returncode == 0
    (tmp_path / ".bazelversion").write_text("6.5.0\n")
    assert "asks for Bazel 6.5.0, but these rules need 7.7.1" in refusal(launch("build"))


@pytest.mark.parametrize("lost", ["bin/bazel-real", "lib/liba.so.1", "installed"])
def test_repairs_a_half_deleted_install(launch, tmp_path, conda, lost):
    launch("build")
    (tmp_path / ".cache/deep_select/bazel-9.0.0" / lost).unlink()
    result = launch("build")
    assert (result.returncode, "repairing Bazel" in result.stderr, len(conda())) == (0, True, 2)


def test_a_failed_install_gives_condas_reason(launch, tmp_path):
    write_program(tmp_path / "bin/micromamba", FAILING_CONDA)
    result = launch("build")
    assert (result.returncode, result.stdout) == (1, "")
    _, reason, remedy = result.stderr.splitlines()
    assert (reason, "Mend that" in remedy) == (CONDA_REASON, True)


def test_starts_afresh_after_an_interrupted_install(launch, conda):
    # A shell makes its background jobs, and so their children, ignore this signal.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    result = launch("build", INTERRUPT="1")
    signal.signal(signal.SIGINT, previous)
    assert (result.returncode, "interrupted" in result.stderr) == (130, True)
    assert (launch("build").returncode, len(conda())) == (0, 2)


@pytest.mark.parametrize("text", ["not a program", "#!/no/such/shell\n"])
def test_passes_over_a_bazel_that_cannot_be_run(launch, tmp_path, conda, text):
    write_program(tmp_path / "bin/bazel", text)
    result = launch("build")
    assert (result.returncode, f"passing over {tmp_path}/bin/bazel" in result.stderr) == (0, True)


@pytest.mark.parametrize("home", ["", "a file/below"])
def test_without_a_home_to_write_to(launch, tmp_path, conda, home):
    (tmp_path / "a file").touch()  # The superuser could write to a folder that is only marked read-only.
    assert "Set XDG_CACHE_HOME" in refusal(launch("build", HOME=home))
    output = launch("build", HOME=home, XDG_CACHE_HOME=str(tmp_path / "cache")).stdout
    assert f"--disk_cache={tmp_path}/cache/deep_select/disk" in output.split()


@pytest.mark.parametrize("command", ["build", "test", "shutdown", "query", "mod", "version", "help"])
def test_another_module_gets_the_bundled_flags_that_its_command_takes(launch, root, bazel, command):
    words = launch(command, launcher=root / "tools/bazel", BAZEL_RULES="bundled").stdout.split()
    assert words[2].startswith("--registry=file:///") and words[2].endswith("/a%20checkout/a")
    assert ("--sandbox_add_mount_pair=/tmp" in words) == (command in ("build", "test"))


def test_a_module_that_does_not_say_where_ours_is_gets_the_launchers(launch, root, tmp_path, bazel):
    text = 'bazel_dep(name = "deep_select", version = "1.0.0")\n'
    (tmp_path / "MODULE.bazel").write_text(text)
    assert f"--override_module=deep_select={root}" in launch("build", launcher=root / "tools/bazel").stdout
    (tmp_path / "MODULE.bazel").write_text(text + "local_path_override(module_name = 'deep_select', path = 'x')\n")
    assert "--override_module" not in launch("build").stdout


def test_remote_needs_its_address(launch, bazel):
    assert "Set BAZEL_REMOTE_EXECUTOR" in refusal(launch("build", "--config=remote"))
    words = launch("build", "--config=remote", BAZEL_REMOTE_EXECUTOR="URL").stdout.split()
    assert words[1].endswith("/remote.bazelrc")
    assert words[2:] == ["build", "--remote_executor=URL", "--config=remote"]
    assert "--remote_executor" not in launch("build", BAZEL_REMOTE_EXECUTOR="URL").stdout


def test_uses_the_binary_that_bazelisk_hands_over(launch, tmp_path):
    write_program(tmp_path / "real", FAKE_BAZEL.format("7.7.1"))
    assert launch("info", BAZEL_REAL=str(tmp_path / "real")).stdout == f"{tmp_path}/real info\n"


def test_flags_go_after_the_command(monkeypatch, tmp_path):
    monkeypatch.setattr(main, "workspace", lambda: mode.ROOT)
    monkeypatch.setenv("HOME", str(tmp_path))
    words = main.with_flags(["--batch", "run", "//a", "--", "--config=ci"], bundled=True)
    assert words == ["--batch", "run", "--config=bundled_rules", "//a", "--", "--config=ci"]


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
