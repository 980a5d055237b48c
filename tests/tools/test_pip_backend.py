"""The parts of the back end that need no Bazel."""

import subprocess
import tarfile
import zipfile

import pytest
from kernel_grid.module.tools.pip_backend import build_sdist, project
from kernel_grid.module.tools.pip_backend.editable import make_editable
from kernel_grid.module.tools.pip_backend.sdist import source_files
from kernel_grid.module.tools.wheel_packer.archive import write_wheel
from kernel_grid.module.tools.wheel_packer.version_file import version_in


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_our_sdist_builds_the_wheel_that_it_is_named_after(tmp_path, monkeypatch):
    files = {
        "MODULE.bazel": 'version = "1.0.0"',
        "python/deep_select/deep_select/a.py": "",
        "python/other/other/a.py": "",
    }
    write(tmp_path / "ours", files)

    def enter(root):
        monkeypatch.setattr(project, "ROOT", root)
        monkeypatch.chdir(root)

    enter(tmp_path / "ours")
    assert project.current_project(None).target == "//:deep_select_wheel"
    with tarfile.open(tmp_path / build_sdist(str(tmp_path), {"wheel": "other"})) as archive:
        write(tmp_path, {member.name: archive.extractfile(member).read().decode() for member in archive})
    enter(tmp_path / "other-1.0.0")
    assert project.current_project(None).target == "//:other_wheel"


def test_another_project_keeps_its_own_flags_and_target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="kernel-grid init"):
        project.current_project(None)
    write(tmp_path, {"MODULE.bazel": "", "pyproject.toml": "", "REVISION": "g1234"})
    assert project.current_project(None) == project.Project(tmp_path, "//:wheel", [], "")

    write(tmp_path, {"pyproject.toml": '[tool.kernel-grid]\nwheel = "//a:b"\ngit-version = true'})
    found = project.current_project({"flags": "--jobs=1 '--copt=-DA=b c'"})
    assert found.target == "//a:b"
    assert found.flags == ["--@deep_select//:local_version=g1234", "--jobs=1", "--copt=-DA=b c"]

    write(tmp_path, {"pyproject.toml": "[tool.kernel-grid]\ngit_version = true"})
    with pytest.raises(SystemExit, match="has git_version = True"):
        project.current_project(None)


@pytest.mark.parametrize("with_git", [False, True])
def test_an_sdist_leaves_out_what_builds_leave(tmp_path, with_git):
    kept = {".gitignore": "# C extensions\n*.log\n!kept.log\n/top\n", "extensions/a.c": "", "kept.log": "", "p/top": ""}
    kept["p/build/b.py"] = ""
    products = ["x.log", "top", "build/a.o", "p/_C.abi3.so", "env/pyvenv.cfg", "env/lib/a.py", "../out/big"]
    write(tmp_path / "project", kept | dict.fromkeys(products, ""))
    (tmp_path / "project/bazel-out").symlink_to(tmp_path / "out")
    if with_git:
        subprocess.run(["git", "init", "-q", tmp_path / "project"], check=True)
    assert source_files(tmp_path / "project") == sorted(kept)


def editable(tmp_path, package_dir, files):
    members = dict.fromkeys([*files, "demo-1.dist-info/METADATA"], b"built")
    write_wheel(tmp_path / "whole.whl", "demo-1.dist-info", members)
    spec = {"files": files, "metadata": {"folder": ""}, "package_dir": package_dir}
    make_editable(tmp_path / "whole.whl", spec, tmp_path, tmp_path / "editable.whl")
    with zipfile.ZipFile(tmp_path / "editable.whl") as wheel:
        return {name: wheel.read(name).decode() for name in wheel.namelist() if ".dist-info" not in name}


def test_an_editable_wheel_points_at_the_sources(tmp_path):
    write(tmp_path, {"src/demo/__init__.py": "mine"})
    files = {"demo/__init__.py": "src/demo/__init__.py", "demo/_C.so": "bazel-out/a.so", "top.so": "bazel-out/b.so"}
    assert editable(tmp_path, {"": "src"}, files) == {"_demo_editable.pth": f"{tmp_path}/src\n", "top.so": "built"}
    assert {path.name: path.read_text() for path in (tmp_path / "src/demo").iterdir()} == {
        "__init__.py": "mine",
        "_C.so": "built",
    }


def test_an_editable_package_may_lie_in_a_folder_of_another_name(tmp_path):
    write(tmp_path, {"python/__init__.py": "mine"})
    folder = editable(tmp_path, {"demo": "python"}, {"demo/__init__.py": "python/__init__.py"})["_demo_editable.pth"]
    assert (tmp_path / folder.strip() / "demo/__init__.py").read_text() == "mine"
    with pytest.raises(SystemExit, match="outside its parent"):
        editable(tmp_path, {"": ".", "demo.sub": "python"}, {"demo/sub/__init__.py": "python/__init__.py"})


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ('"""Doc."""\n__version__ = "1.2"  # now\n', "1.2"),
        ("__version__: str = version = '3.0rc1'\r\n", "3.0rc1"),
        ("0.4.1\n", "0.4.1"),
        ("__version__ = compute()\n", None),
    ],
)
def test_version_files(text, version):
    assert version_in(text) == version
