"""The test of every kernel_wheel. $WHEEL is the file, and $DECLARED what the rules say that it and its grids hold."""

import base64
import csv
import email
import hashlib
import importlib
import importlib.util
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
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile
from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

WHEEL = Path(os.environ["WHEEL"])
_FACTS = [json.loads(Path(path).read_text()) for path in os.environ["DECLARED"].split()]
(DECLARED,) = (facts for facts in _FACTS if isinstance(facts, dict))
INSTANCES = [instance for facts in _FACTS if isinstance(facts, list) for instance in facts]
DIST_INFO = f"{DECLARED['package']}-{DECLARED['version']}.dist-info"
ARCHIVE = zipfile.ZipFile(WHEEL)

SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)|ld-linux-[\w-]+)\.so\.\d")
BUILD_PRODUCTS = {".a", ".c", ".cc", ".cpp", ".cu", ".cubin", ".cuh", ".h", ".hpp", ".o", ".ptx", ".pyc"}


def headers(name: str) -> Message:
    return email.message_from_bytes(ARCHIVE.read(f"{DIST_INFO}/{name}"))


def module() -> Any:
    return ELFFile(io.BytesIO(ARCHIVE.read(DECLARED["module"])))


def test_holds_exactly_the_declared_files() -> None:
    metadata = [f"{DIST_INFO}/{name}" for name in ("METADATA", "RECORD", "WHEEL", *DECLARED["licenses"])]
    assert sorted(ARCHIVE.namelist()) == sorted(DECLARED["files"] + metadata)
    assert [name for name in ARCHIVE.namelist() if Path(name).suffix in BUILD_PRODUCTS] == []
    assert [name for name in ARCHIVE.namelist() if name.endswith(".so")] == [DECLARED["module"]]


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
    assert (name.replace("-", "_"), str(version), str(tag)) == tuple(DECLARED[k] for k in ("package", "version", "tag"))
    assert headers("WHEEL").get_all("Tag") == [str(tag)]
    assert headers("WHEEL")["Root-Is-Purelib"] == "false"
    assert tag.platform.endswith({"EM_X86_64": "_x86_64", "EM_AARCH64": "_aarch64"}[module()["e_machine"]])
    assert tag.abi in ("abi3", f"cp{sys.version_info.major}{sys.version_info.minor}")


def test_metadata_and_requirements() -> None:
    metadata = headers("METADATA")
    assert (metadata["Name"], metadata["Version"]) == (DECLARED["package"], DECLARED["version"])
    assert metadata["Summary"]
    assert sorted(metadata.get_all("Provides-Extra", [])) == sorted(DECLARED["extras"])
    optional = [f"{r}; extra == '{extra}'" for extra, requirements in DECLARED["extras"].items() for r in requirements]
    expected = {Requirement(requirement) for requirement in DECLARED["requires"] + optional}
    assert {Requirement(requirement) for requirement in metadata.get_all("Requires-Dist", [])} == expected


def test_needs_only_system_libraries() -> None:
    dynamic = module().get_section_by_name(".dynamic")
    needed = [tag.needed for tag in dynamic.iter_tags("DT_NEEDED")]
    assert needed
    assert [library for library in needed if not SYSTEM_LIBRARY.fullmatch(library)] == []
    assert [*dynamic.iter_tags("DT_RPATH"), *dynamic.iter_tags("DT_RUNPATH")] == []


def test_exports_one_symbol() -> None:
    symbols = module().get_section_by_name(".dynsym").iter_symbols()
    exported = [s.name for s in symbols if s["st_shndx"] != "SHN_UNDEF" and s["st_info"]["bind"] != "STB_LOCAL"]
    assert exported == ["PyInit_" + Path(DECLARED["module"]).name.split(".")[0]]


def test_has_one_cubin_for_each_row_and_architecture(tmp_path: Path) -> None:
    if not INSTANCES:
        assert module().get_section_by_name(".nv_fatbin") is None
        return
    command = [os.environ["CUOBJDUMP"], ARCHIVE.extract(DECLARED["module"], tmp_path)]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    cubins = re.findall(r"^Fatbin elf code:\n=+\narch = (\w+)$", listing, re.MULTILINE)
    assert Counter(cubins) == Counter(instance["arch"] for instance in INSTANCES)


def test_is_within_its_size_budget() -> None:
    assert WHEEL.stat().st_size <= DECLARED["max_megabytes"] * 10**6


def test_loads_without_a_framework_or_a_driver() -> None:
    name = DECLARED["module"].split(".")[0].replace("/", ".")
    # By its file, because the package around it may import its requirements, which are not installed here.
    spec = importlib.util.spec_from_file_location(name, Path(sysconfig.get_path("platlib"), DECLARED["module"]))
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    if not DECLARED["requires"]:
        importlib.import_module(DECLARED["package"])
    assert "libcuda.so" not in Path("/proc/self/maps").read_text()
