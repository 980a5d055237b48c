"""For the test of a wheel: loads one native module, and prints the process's memory map.

Usage: load_module.py SITE_PACKAGES PATH_IN_WHEEL JSON_LIST_OF_PACKAGES_AND_THEIR_FOLDERS
"""

import ctypes
import importlib
import importlib.util
import json
import os
import site
import sys
from collections.abc import Callable
from pathlib import Path


def import_file(name: str, file: Path) -> None:
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def imports(load: Callable[[], object], site_packages: Path) -> bool:
    """False if the import stops at another distribution's package. The wheel's requirements are not installed here."""
    try:
        load()
    except ModuleNotFoundError as error:
        if not error.name or (site_packages / error.name.partition(".")[0]).exists():
            raise
        return False
    return True


def main(site_packages: Path, path: str, preload: list[list[str]]) -> None:
    for package, folder in preload:
        site.addsitedir(folder)
        importlib.import_module(package)
    # This alone shows that every library and symbol is found.
    library = ctypes.CDLL(str(site_packages / path), os.RTLD_NOW)
    name = path.partition(".")[0].replace("/", ".")
    has_entry_point = hasattr(library, "PyInit_" + name.rpartition(".")[2])
    if has_entry_point and not imports(lambda: importlib.import_module(name), site_packages):
        imports(lambda: import_file(name, site_packages / path), site_packages)
    # A library may do without an entry point, but then its package must not try to import it.
    if not has_entry_point and "." in name:
        imports(lambda: importlib.import_module(name.rpartition(".")[0]), site_packages)
    print(Path("/proc/self/maps").read_text())


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3]))
