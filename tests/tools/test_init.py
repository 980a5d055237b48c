"""What `kernel-grid init` writes. The proofs build such projects; nothing is compiled here."""

import os
import textwrap

import pytest
from kernel_grid.module.tools.launcher.paths import ROOT
from kernel_grid.module.tools.migrate.flags import compile_flags
from kernel_grid.module.tools.migrate.includes import header_globs, scan
from kernel_grid.module.tools.migrate.init import _CYTHONS, init
from kernel_grid.module.tools.migrate.model import Glob, InitError, Notes
from kernel_grid.module.tools.migrate.tree import cover

MODULE = "PyInit_ext"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text))


def setup_py(arguments, before=""):
    return f"from setuptools import *\n{before}\nsetup(name='demo', version='1.0', {arguments})\n"


def targets(root):
    """The BUILD file, run as Python. A glob stays a list of its patterns."""
    found = {}
    rules = {
        rule: lambda name, rule=rule, **attributes: found.setdefault(name, attributes | {"rule": rule})
        for rule in ("cuda_sources", "cython_extension", "kernel_wheel", "python_extension")
    }
    exec((root / "BUILD.bazel").read_text(), rules | {"glob": list, "load": print})
    return found


@pytest.fixture
def moved(tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("TORCH_CUDA_ARCH_LIST", raising=False)

    def move(files, **options):
        write(tmp_path, files)
        init(tmp_path, **options)
        return " ".join(capsys.readouterr().out.split())

    return move


def test_sources_flags_and_libraries_become_attributes(moved, tmp_path):
    extension = """Extension(
        'demo.ext', ['csrc/a.cpp', 'csrc/k.cu'],
        include_dirs=[os.path.abspath('include'), os.environ['CUDA_HOME'] + '/include'],
        define_macros=[('NAME', '"a b"')], libraries=['cuda', 'cudart', 'z'],
        extra_compile_args={'cxx': ['-O3', '-DX=a b'], 'nvcc': ['-O3', '-lineinfo', '-arch=sm_86']},
        extra_link_args=['-Wl,-rpath,$ORIGIN/lib'])"""
    said = moved(
        {
            "setup.py": setup_py(f"packages=['demo'], ext_modules=[{extension}]", "import os"),
            "demo/__init__.py": "__version__ = '1.0'",
            "csrc/a.cpp": f"#include <k.h>\n{MODULE}",
            "csrc/k.cu": '#include "part.cu"\n#include <cublas_v2.h>\n#include <nccl.h>',
            "csrc/part.cu": "",
            "include/k.h": "",
        }
    )
    found = targets(tmp_path)
    assert found["demo.ext.cuda"] == {
        "rule": "cuda_sources",
        "srcs": ["csrc/k.cu"],
        "hdrs": ["include/**/*.h", "csrc/part.cu"],
        "includes": ["include"],
        "defines": ['NAME="a b"'],
        "copts": ["-std=c++17", "-O3", "-UNDEBUG"],
        "deps": ["@deep_select//third_party:cublas", "@deep_select//third_party:cuda_driver"],
    }
    assert found["demo.ext"]["copts"] == ["-fvisibility=default", "-std=gnu++17", "-O3", "'-DX=a b'"]
    assert found["demo.ext"]["linkopts"] == ["-lz", "'-Wl,-rpath,$$ORIGIN/lib'"]
    assert found["wheel"]["version_file"] == "demo/__init__.py"
    assert "\nbuild --@deep_select//:cuda_archs=8.6+PTX\n" in (tmp_path / ".bazelrc").read_text()
    for note in ("-lineinfo is left out", "includes nccl.h", "links -lz"):
        assert note in said


def test_metadata_layout_and_data(moved, tmp_path):
    arguments = """package_dir={'': 'src'}, packages=find_packages('src'), package_data={'demo': ['*.json']},
        scripts=['bin/tool'], author='A, B', author_email='a@example.com, b@example.com', url='https://example.com',
        long_description=open('README.rst').read(), extras_require={'fast:os_name=="posix"': ['numpy']},
        entry_points={'console_scripts': ['demo = demo:main']}"""
    files = {"src/demo/__init__.py": "", "src/demo/table.json": "", "bin/tool": "", "README.rst": "Demo", "LICENSE": ""}
    moved(files | {"setup.py": setup_py(arguments)})
    wheel = targets(tmp_path)["wheel"]
    assert (wheel["srcs"], wheel["data"], wheel["package_dir"]) == (["src/**/*.py"], ["src/**/*.json"], {"": "src"})
    assert (wheel["version"], wheel["readme"], wheel["license_files"]) == ("1.0", "README.rst", ["LICENSE"])
    assert wheel["extra_files"] == {"bin/tool": ".data/scripts/tool"}
    assert wheel["extras"] == {"fast": ['numpy; os_name=="posix"']}
    assert wheel["metadata"] == {
        "authors": [{"name": "A", "email": "a@example.com"}, {"name": "B", "email": "b@example.com"}],
        "scripts": {"demo": "demo:main"},
        "urls": {"Homepage": "https://example.com"},
    }


def test_pyproject_keeps_all_but_its_back_end(moved, tmp_path):
    rest = '\n[project]\nname = "demo"  # a comment\ndynamic = ["version", "dependencies"]\n'
    old = '[build-system]\nrequires = ["setuptools", "Cython<3"]\nbuild-backend = "own"\nbackend-path = ["."]\n'
    cython = "ext_modules=cythonize('demo/*.pyx'), packages=['demo']"
    files = {f"demo/{name}": "" for name in ("__init__.py", "a.pyx", "b.pyx", "c.pyx", "a.pxd")}
    moved(files | {"pyproject.toml": old + rest, "setup.py": setup_py(cython, "from Cython.Build import cythonize")})
    text = (tmp_path / "pyproject.toml").read_text()
    assert text.endswith(rest)
    assert '\nbuild-backend = "kernel_grid.backend"\n' in text
    assert '# Before: backend-path = ["."]\n' in text
    assert "\nbackend-path" not in text
    found = targets(tmp_path)
    assert (found["demo.b"]["src"], found["demo.b"]["language"]) == ("demo/b.pyx", "c")
    assert found["demo.b"]["cython"].endswith(":cython_0_29")
    assert found["wheel"]["extensions"] == ["demo.a", "demo.b", "demo.c"]
    assert (found["wheel"]["pyproject"], found["wheel"]["metadata"]) == ("pyproject.toml", {"dependencies": []})
    assert "up to date" in moved({})


def test_nothing_is_overwritten_unasked(moved, tmp_path):
    rewriting = "open('demo.py', 'w').write('changed'); open('made.py', 'w').write('new'); open('junk', 'w')"
    write(
        tmp_path,
        {"setup.py": setup_py("py_modules=['demo', 'made']", rewriting), "demo.py": "mine", ".bazelrc": "mine"},
    )
    before = sorted(os.listdir(tmp_path))
    with pytest.raises(InitError, match=r"\.bazelrc.*--force"):
        moved({})
    assert "kernel_wheel(" in moved({}, dry_run=True)
    assert (sorted(os.listdir(tmp_path)), (tmp_path / ".bazelrc").read_text()) == (before, "mine")

    said = moved({}, force=True)
    assert "setup.py rewrites demo.py" in said
    assert "setup.py generates made.py" in said
    assert [(tmp_path / name).read_text() for name in ("demo.py", "made.py")] == ["mine", "new"]
    assert not (tmp_path / "junk").exists()


def test_a_build_ext_of_the_project_is_followed_but_may_not_build(moved, tmp_path):
    command = """
import subprocess
from setuptools.command.build_ext import build_ext
class Own(build_ext):
    def build_extension(self, extension):
        if extension.name == 'other':
            subprocess.run(['cmake', '.'])
        extension.define_macros.append(('LATE', None))
        super().build_extension(extension)
"""
    arguments = "ext_modules=[Extension('ext', ['a.c']), Extension('other', [])], cmdclass={'build_ext': Own}"
    said = moved({"setup.py": setup_py(arguments, command), "a.c": "int f();", "vendored/BUILD": ""})
    assert targets(tmp_path)["ext"] == {
        "rule": "python_extension",
        "srcs": ["a.c"],
        "defines": ["LATE"],
        "exports": ["*"],
    }
    assert "it runs `cmake .`" in said
    assert "other has no source" in said
    assert "--deleted_packages=vendored\n" in (tmp_path / ".bazelrc").read_text()


def test_the_folder_that_bazel_reserves_is_read_through_a_link(moved, tmp_path):
    arguments = "ext_modules=[Extension('ext', ['a.c'], include_dirs=['external/lib', 'absent'])]"
    said = moved({"setup.py": setup_py(arguments), "a.c": f"#include <b.h>\n{MODULE}", "external/lib/b.h": "b"})
    found = targets(tmp_path)["ext"]
    assert (found["hdrs"], found["includes"]) == (["external_link/lib/**/*.h"], ["external_link/lib"])
    assert (tmp_path / "external_link/lib/b.h").read_text() == "b"
    assert "absent is missing or empty" in said


def test_a_bdist_wheel_of_the_project_is_followed_but_may_not_download(moved, tmp_path):
    commands = """
import socket, urllib.error, urllib.request
from setuptools.command.bdist_wheel import bdist_wheel
class Own(bdist_wheel):
    def run(self):
        with socket.create_server(('127.0.0.1', 0)) as server:
            try:
                urllib.request.urlopen(f'http://127.0.0.1:{server.getsockname()[1]}/demo.whl', timeout=1)
            except urllib.error.HTTPError:
                self.distribution.ext_modules[0].extra_link_args.append('-Wl,-rpath,$ORIGIN')
                super().run()
"""
    arguments = "ext_modules=[Extension('ext', ['a.c'])], cmdclass={'bdist_wheel': Own}"
    moved({"setup.py": setup_py(arguments, commands), "a.c": MODULE})
    assert targets(tmp_path)["ext"]["linkopts"] == ["'-Wl,-rpath,$$ORIGIN'"]


def test_a_file_that_setup_py_copies_becomes_a_link(moved, tmp_path):
    copying = "import shutil; shutil.copytree('configs', 'demo/configs', dirs_exist_ok=True)"
    arguments = "packages=['demo'], package_data={'demo': ['configs/*']}"
    said = moved({"setup.py": setup_py(arguments, copying), "demo/__init__.py": "", "configs/a.yaml": "old"})
    assert "copies files to demo/configs/a.yaml" in said
    write(tmp_path, {"configs/a.yaml": "new"})
    assert (tmp_path / "demo/configs/a.yaml").read_text() == "new"


def test_folders_above_the_project_are_read_through_links(tmp_path, capsys):
    extension = """Extension('ext', ['a.c', *glob.glob('../../src/*.c')], include_dirs=['../common'],
        extra_compile_args=['-I' + os.path.abspath('../../include')])"""
    files = {"src/b.c": "#include <b.h>", "include/b.h": "b", "bindings/common/c.h": "c"}
    files["bindings/my python/setup.py"] = setup_py(f"ext_modules=[{extension}]", "import glob, os")
    write(tmp_path, files | {"bindings/my python/a.c": f'#include <c.h>\n#include "../common/c.h"\n{MODULE}'})
    root = tmp_path / "bindings/my python"
    init(root)
    found = targets(root)["ext"]
    assert (found["srcs"], found["includes"]) == (["a.c", "outside2/src/b.c"], ["outside/common", "outside2/include"])
    assert [(root / header).read_text() for header in ("outside2/include/b.h", "outside/common/c.h")] == ["b", "c"]
    assert os.readlink(root / "outside2/src") == "../../../src"
    assert "includes ../common/c.h, but" in capsys.readouterr().out
    init(root)
    assert "up to date" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "has no setup.py"),
        ({"setup.py": "import absent_package"}, "imports absent_package. Install that"),
        ({"setup.py": "raise ValueError('no good')"}, "(?s)setup.py failed.*no good"),
        ({"setup.py": "pass"}, r"did not call setup\(\)"),
        ({"setup.py": "import os; os.system('make all')"}, "another tool.*make all"),
        ({"setup.py": setup_py("ext_modules=[Extension('e', ['gone.c'])]")}, "gone.c, a source of e, does not exist"),
        ({"setup.py": setup_py("ext_modules=[Extension('e', ['../gone.c'])]")}, "gone.c, a source of e, does not"),
        ({"setup.py": "", "pyproject.toml": "[project"}, "pyproject.toml cannot be read"),
    ],
)
def test_refusals_write_nothing(moved, tmp_path, files, message):
    with pytest.raises(InitError, match=message):
        moved(files)
    assert sorted(os.listdir(tmp_path)) == sorted(files)


@pytest.mark.parametrize(
    ("words", "archs"),
    [
        ("-gencode arch=compute_80,code=sm_80 -gencode=arch=compute_90a,code=sm_90a", ["8.0", "9.0a"]),
        ("--generate-code=arch=compute_100f,code=[sm_100f,compute_100f]", ["10.0f+PTX"]),
        ("-arch compute_80 -code sm_86", ["8.6"]),
        ("-gencode arch=compute_70,code=sm_70 -gencode arch=compute_75,code=sm_75", ["7.5"]),
        ("-arch=native", ["native"]),
    ],
)
def test_architectures(tmp_path, words, archs):
    flags = compile_flags(words.split(), tmp_path, Notes())
    assert (flags.archs, flags.kept) == (archs, [])


def test_flags_that_take_a_value_stay_whole(tmp_path):
    words = (
        f"-DA -UA -Xptxas -O3 -Xptxas -v -I {tmp_path}/x -isystem/opt/y -DPy_LIMITED_API=0x030c0000 -mllvm -a -mllvm -b"
    )
    flags = compile_flags(words.split(), tmp_path, Notes())
    assert flags.kept == ["-Xptxas=-O3", "-mllvm", "-a", "-mllvm", "-b"]
    assert (flags.folders, flags.limited_api) == (["x", "/opt/y"], "3.12")


def test_a_macro_is_defined_once_unless_it_changed_between(tmp_path):
    flags = compile_flags(["-DA", "-DB=1", "-DA", "-DB=2", "-DB=1"], tmp_path, Notes())
    assert flags.kept == ["-DA", "-DB=1", "-DB=2", "-DB=1"]


def test_globs_match_exactly_the_wanted_files():
    wanted = ["top.py", "a/x.py", "a/b/y.py", "c/x.py", "d/x.py"]
    found = cover(wanted, [*wanted, "setup.py", "c/tests/t.py", "d/other.py"])
    assert found == Glob(["a/**/*.py", "c/*.py"], ["d/x.py", "top.py"])


def test_headers_are_followed_through_the_search_path(tmp_path):
    files = {"s/a.cu": '#include "../i/b.h"', "i/b.h": "#include <deep/c.hpp>", "i/deep/c.hpp": "# include <vector>"}
    write(tmp_path, files | {"unused/d.h": ""})
    found = scan(tmp_path, ["s/a.cu"], ["i"])
    assert (found.own, found.outside) == ({"i/b.h", "i/deep/c.hpp"}, {"vector"})
    assert header_globs(found.own, ["i", "s"], [*files, "unused/d.h"]) == Glob(["i/**/*.h", "i/**/*.hpp"])


def test_init_knows_the_pinned_cythons():
    pins = (ROOT / "third_party/pypi/pins.bzl").read_text()
    for label, version in _CYTHONS.items():
        assert f'"{label or "cython"}": ["cython=={version}"]' in pins
