"""A module that is linked against the short copy of a library is the one that the library itself would give."""

import subprocess
import sys
from pathlib import Path

SCRIPT = Path("third_party/repositories/link_interface.py").absolute()
LIBRARY = "const char table[1 << 20] = {1}; int counter; __thread int own; int call(void) { return table[counter]; }"
MODULE = "extern int counter; extern __thread int own; int call(void); int use(void) { return call() + counter + own; }"


def link(source, output, *flags):
    command = ["g++", "-xc", "-", "-shared", "-fPIC", "-Wl,--as-needed,--no-undefined", *flags, "-o", output]
    subprocess.run(command, input=source, text=True, check=True)
    return output.read_bytes()


def shorten(package, folder):
    return subprocess.run([sys.executable, SCRIPT, package, "lib/*.so"], cwd=folder, capture_output=True, text=True)


def test_the_copy_is_short_and_links_to_the_same_bytes(tmp_path):
    real = tmp_path / "package/lib"
    real.mkdir(parents=True)
    (tmp_path / "versions").write_text("V1 { global: *; };")
    link(LIBRARY, real / "liba.so", "-Wl,-soname,liba.so.1", f"-Wl,--version-script={tmp_path}/versions")
    assert shorten(real.parent, tmp_path).returncode == 0
    assert (tmp_path / "lib/liba.so").stat().st_size < 10_000
    modules = [link(MODULE, tmp_path / "module.so", f"-L{folder}", "-la") for folder in (real, tmp_path / "lib")]
    assert modules[0] == modules[1]
    assert b"liba.so.1" in modules[0]


def test_a_file_that_is_no_library_is_named(tmp_path):
    (tmp_path / "package/lib").mkdir(parents=True)
    (tmp_path / "package/lib/liba.so").touch()
    assert "liba.so is not a shared library" in shorten(tmp_path / "package", tmp_path).stderr
