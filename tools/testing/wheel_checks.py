"""The test of every kernel_wheel. $WHEEL is the file or its folder, and $DECLARED what the rules say that it holds."""

import base64
import csv
import email
import hashlib
import io
import json
import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from collections import Counter
from email.message import Message
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pytest
from elftools.elf.elffile import ELFFile
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

WHEEL = next(Path(os.environ["WHEEL"]).glob("*.whl"), Path(os.environ["WHEEL"]))
ARCHIVE = zipfile.ZipFile(WHEEL)
(DIST_INFO,) = {name.partition("/")[0] for name in ARCHIVE.namelist() if name.partition("/")[0].endswith(".dist-info")}
DECLARED = json.loads(Path(os.environ["DECLARED"]).read_text())

SYSTEM_LIBRARY = re.compile(r"(lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+)|ld-linux-[\w-]+)\.so\.\d")
BUILD_PRODUCTS = {".a", ".c", ".cc", ".cpp", ".cu", ".cubin", ".cuh", ".h", ".hpp", ".o", ".ptx", ".pyc", ".so"}

Module = dict[str, Any]
each_module = pytest.mark.parametrize("module", DECLARED["modules"], ids=lambda module: module["path"])


def headers(name: str) -> Message:
    return email.message_from_bytes(ARCHIVE.read(f"{DIST_INFO}/{name}"))


def elf(module: Module) -> Any:
    return ELFFile(io.BytesIO(ARCHIVE.read(module["path"])))


def dynamic_tags(module: Module, kind: str) -> list[str]:
    return [getattr(tag, kind.lower()) for tag in elf(module).get_section_by_name(".dynamic").iter_tags(f"DT_{kind}")]


def declared_libraries(module: Module) -> set[str]:
    """The outside libraries that the module's link flags name, without the end of their file names."""
    flags = " ".join(module["link_flags"]).split()
    names = {flag[3:].partition(".so")[0] if flag[2] == ":" else f"lib{flag[2:]}" for flag in flags if flag[:2] == "-l"}
    return names | ({"libgomp", "libomp"} if "-fopenmp" in flags else set())


def test_holds_exactly_the_declared_files() -> None:
    data_folder = DIST_INFO.removesuffix(".dist-info")
    expected = {data_folder + name if name.startswith(".data/") else name for name in DECLARED["files"]}
    if package := DECLARED["package"]:
        expected |= {f"{package}/_build_info.py", f"{package}/py.typed"}
    expected |= {f"{DIST_INFO}/{name}" for name in ("METADATA", "RECORD", "WHEEL")}
    expected |= {f"{DIST_INFO}/licenses/{name}" for name in DECLARED["metadata"]["licenses"]}
    if DECLARED["notices"]:
        expected.add(f"{DIST_INFO}/licenses/THIRD_PARTY_NOTICES")
    assert expected <= set(ARCHIVE.namelist())
    # pyproject.toml may add these.
    others = set(ARCHIVE.namelist()) - expected - {f"{DIST_INFO}/entry_points.txt"}
    assert others <= {name for name in others if name.startswith(f"{DIST_INFO}/licenses/")}


def test_holds_no_native_source_or_product_but_as_data() -> None:
    names = [name for name, source in DECLARED["files"].items() if source not in DECLARED["data"]]
    products = {name for name in names if Path(name).suffix in BUILD_PRODUCTS}
    assert products == {module["path"] for module in DECLARED["modules"]}


def test_record_matches_the_files() -> None:
    record = f"{DIST_INFO}/RECORD"
    expected = [[record, "", ""]]
    for name in set(ARCHIVE.namelist()) - {record}:
        data = ARCHIVE.read(name)
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        expected.append([name, f"sha256={digest}", str(len(data))])
    assert sorted(csv.reader(ARCHIVE.read(record).decode().splitlines())) == sorted(expected)


def test_name_and_tags_are_true() -> None:
    name, version, _, (tag,) = parse_wheel_filename(WHEEL.name)
    assert (name, version) == (canonicalize_name(headers("METADATA")["Name"]), Version(headers("METADATA")["Version"]))
    assert headers("WHEEL").get_all("Tag") == [str(tag)] == [DECLARED["tag"]]
    assert headers("WHEEL")["Root-Is-Purelib"] == ("false" if DECLARED["modules"] else "true")
    for module in DECLARED["modules"]:
        assert tag.platform.endswith({"EM_X86_64": "_x86_64", "EM_AARCH64": "_aarch64"}[elf(module)["e_machine"]])
        assert tag.abi in ("abi3", f"cp{sys.version_info.major}{sys.version_info.minor}")


def test_metadata_is_what_the_attributes_say() -> None:
    metadata, spec = headers("METADATA"), DECLARED["metadata"]
    from_files = spec["pyproject"] or spec["version_file"]
    project = ({} if from_files else spec["defaults"]) | spec["project"]
    assert metadata["Name"] == project.get("name", metadata["Name"])
    assert metadata.get("Summary", "") == project.get("description", metadata.get("Summary", ""))
    assert Version(metadata["Version"]).public == Version(project.get("version", metadata["Version"])).public
    assert metadata["Version"].endswith(".".join(spec["local_version"]))

    found = [Requirement(requirement) for requirement in metadata.get_all("Requires-Dist", [])]
    for extra, requirements in (
        {"": project.get("dependencies", [])} | project.get("optional-dependencies", {})
    ).items():
        name = canonicalize_name(extra)
        assert not extra or name in metadata.get_all("Provides-Extra", [])
        in_extra = [r for r in found if re.findall(r'extra == "(.*?)"', str(r.marker)) == ([name] if extra else [])]
        if requirements or not spec["pyproject"]:
            wanted = [(r.name, r.specifier) for r in map(Requirement, requirements)]
            assert Counter((r.name, r.specifier) for r in in_extra) == Counter(wanted)


@each_module
def test_needs_only_system_libraries_and_declared_ones(module: Module) -> None:
    outside = [library for library in dynamic_tags(module, "NEEDED") if not SYSTEM_LIBRARY.fullmatch(library)]
    assert {library.partition(".so")[0] for library in outside} <= declared_libraries(module)
    search_paths = [
        path for kind in ("RPATH", "RUNPATH") for tag in dynamic_tags(module, kind) for path in tag.split(":")
    ]
    flags = " ".join(module["link_flags"]).replace("$$", "$")
    assert [path for path in search_paths if path not in flags] == []


@each_module
def test_exports_only_its_entry_point_and_declared_symbols(module: Module) -> None:
    symbols = elf(module).get_section_by_name(".dynsym").iter_symbols()
    exported = [s.name for s in symbols if s["st_shndx"] != "SHN_UNDEF" and s["st_info"]["bind"] != "STB_LOCAL"]
    entry_point = module["entry_point"]
    assert [name for name in exported if not any(fnmatchcase(name, p) for p in (entry_point, *module["exports"]))] == []
    # A library that only registers operators with a framework needs no entry point.
    assert entry_point in exported or module["exports"] or module["preload"]


@each_module
def test_has_one_cubin_for_each_row_and_architecture(module: Module, tmp_path: Path) -> None:
    rows, plain = Counter(f"sm_{arch}" for arch in module["cubins"]), {f"sm_{arch}" for arch in module["plain_archs"]}
    if not rows and not plain:
        assert elf(module).get_section_by_name(".nv_fatbin") is None
        return
    command = [os.environ["CUOBJDUMP"], ARCHIVE.extract(module["path"], tmp_path)]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    cubins = Counter(re.findall(r"^Fatbin elf code:\n=+\narch = (\w+)$", listing, re.MULTILINE))
    assert not rows - cubins
    assert set(cubins - rows) == plain


def test_is_within_its_size_budget() -> None:
    assert WHEEL.stat().st_size <= float(DECLARED["max_megabytes"]) * 10**6


@each_module
def test_loads_with_nothing_but_its_declared_libraries(module: Module) -> None:
    loader = str(Path(__file__).with_name("load_module.py"))
    command = [sys.executable, loader, sysconfig.get_path("platlib"), module["path"], json.dumps(module["preload"])]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    absent = re.search(r"(lib[\w+-]+)\.so\S*: cannot open shared object file", done.stderr)
    if absent and absent[1] in declared_libraries(module):
        pytest.skip(f"{absent[1]} is not on this machine")
    assert done.returncode == 0, done.stderr
    if not module["preload"] and "libcuda" not in declared_libraries(module):
        assert "libcuda.so" not in done.stdout
