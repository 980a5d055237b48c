"""The pinned downloads get the user's index, and none of the settings that would veto them."""

import subprocess
import sys
import zipfile

import pytest


@pytest.fixture(scope="module")
def pip(tmp_path_factory):
    """The command of a pip that is in no virtual environment."""
    folder = tmp_path_factory.mktemp("pip")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    site = next(folder.glob("lib/*/site-packages"))
    return [sys._base_executable, str(site / "pip")]


@pytest.mark.parametrize("place", ["variables", "file"])
def test_only_the_index_settings_reach_pip(pip, tmp_path, place):
    with zipfile.ZipFile(tmp_path / "pinned-2-py3-none-any.whl", "w") as wheel:
        wheel.writestr("pinned-2.dist-info/METADATA", "Metadata-Version: 2.1\nName: pinned\nVersion: 2\n")
        wheel.writestr("pinned-2.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    (tmp_path / "constraints").write_text("pinned==1\n")
    settings = {
        "find-links": tmp_path,
        "constraint": tmp_path / "constraints",
        "require-virtualenv": "true",
        "quiet": 1,
    }
    env = {"PIP_NO_INDEX": "1"}
    if place == "file":
        (tmp_path / "pip.conf").write_text("[global]\n" + "".join(f"{k} = {v}\n" for k, v in settings.items()))
        env["PIP_CONFIG_FILE"] = str(tmp_path / "pip.conf")
    else:
        env |= {"PIP_" + key.upper().replace("-", "_"): str(value) for key, value in settings.items()}

    download = ["download", "--no-deps", f"--dest={tmp_path / 'out'}", "pinned==2"]
    assert subprocess.run([*pip, *download], env=env).returncode != 0
    subprocess.run(
        [sys.executable, "third_party/repositories/plain_pip.py", *pip, "--", *download], env=env, check=True
    )
    assert (tmp_path / "out/pinned-2-py3-none-any.whl").exists()
