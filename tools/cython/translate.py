"""For cython_extension: runs Cython on a copy of one module's sources.

Cython takes a module's name and its .pxd file from where the source lies, and wants an __init__.py in each package.
The copy gives it that, whatever the source is called, and keeps the Python files out of the action's inputs.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def source_path(file: Path) -> Path:
    """Where a file would lie if it were not generated. Bazel puts such files below bazel-out/<configuration>/bin."""
    return Path(*file.parts[3:]) if file.parts[0] == "bazel-out" else file


def import_root(source: Path, module: str) -> Path:
    """The folder that holds the module's top package, or the source's own folder if its path does not spell that."""
    packages = tuple(module.split(".")[:-1])
    folder = source.parent
    return folder.parents[len(packages) - 1] if packages and folder.parts[-len(packages) :] == packages else folder


def copy(file: Path, destination: Path, root: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, destination)
    for folder in destination.parents:
        if root in folder.parents:
            (folder / "__init__.py").touch()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", type=Path, required=True, help="the folder that holds Cython")
    parser.add_argument("--module", required=True)
    parser.add_argument("--source", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--declarations", type=Path, action="append", default=[], help="a .pxd or .pxi file")
    parser.add_argument("--include", type=Path, action="append", default=[])
    parser.add_argument("flags", nargs="*", help="for Cython")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        source = source_path(options.source)
        root = Path(scratch, import_root(source, options.module))
        for file in options.declarations:
            copy(file, Path(scratch, source_path(file)), root)
        module = Path(*options.module.split(".")).with_suffix(source.suffix)
        copy(options.source, root / module, root)
        own_declarations = Path(scratch, source).with_suffix(".pxd")
        if own_declarations.exists() and not (root / module).with_suffix(".pxd").exists():
            copy(own_declarations, (root / module).with_suffix(".pxd"), root)

        # Relative paths only, since Cython writes them into its output.
        folders = [os.path.relpath(Path(scratch, folder), root) for folder in (source.parent, *options.include)]
        translated = module.with_suffix(options.output.suffix)
        command = [sys.executable, "-B", "-m", "cython", *options.flags, "-I.", *(f"-I{folder}" for folder in folders)]
        environment = os.environ | {"PYTHONHASHSEED": "0", "PYTHONPATH": str(options.site.absolute())}
        done = subprocess.run([*command, "-o", translated, module], cwd=root, env=environment, check=False)
        if done.returncode == 0:
            shutil.copyfile(root / translated, options.output)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())
