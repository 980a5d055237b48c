import importlib.metadata
import os
import sysconfig
import zipfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

SITE = Path(sysconfig.get_path("platlib"))
(WHEEL,) = Path(os.environ["WHEEL"]).iterdir()
(PURE_WHEEL,) = Path(os.environ["PURE_WHEEL"]).iterdir()


def test_plain_sources_get_their_macros_and_their_own_architecture():
    from plain.ops import _device

    assert _device.__file__.endswith("plain/ops/_device.abi3.so")
    assert (_device.greeting, _device.registered_arch) == ("two words", 860)


def test_a_cython_source_is_chosen_by_platform_and_finds_its_declarations():
    from plain.cy import system

    assert (system.NAME, system.twice(21)) == ("linux", 42)
    assert system.twice.__doc__ == "twice(int value)"
    assert list(system.__pyx_capi__) == ["doubled"]
    assert (SITE / "plain/cy/system.pxd").read_text().startswith("cdef int doubled")


def test_a_library_names_the_real_driver_and_only_its_own_search_path():
    with open(SITE / "plain_driver.so", "rb") as file:
        library = ELFFile(file)
        tags = list(library.get_section_by_name(".dynamic").iter_tags())
        symbols = {symbol.name for symbol in library.get_section_by_name(".dynsym").iter_symbols()}
    assert "libcuda.so.1" in [tag.needed for tag in tags if tag.entry.d_tag == "DT_NEEDED"]
    assert [tag.runpath for tag in tags if tag.entry.d_tag == "DT_RUNPATH"] == ["$ORIGIN/lib"]
    assert symbols & {"plain_start_driver", "not_exported"} == {"plain_start_driver"}


def test_metadata_comes_from_pyproject_the_version_file_and_the_attributes():
    distribution = importlib.metadata.distribution("plain-sources")
    about = distribution.metadata
    assert (about["Version"].partition("+")[0], about["Keywords"]) == ("0.3.post1", "cuda")
    assert (about["Author"], about["Project-URL"]) == ("The deep_select authors", "Source, https://example.com/plain")
    assert (about["Description-Content-Type"], about["Description"].split()[0]) == ("text/x-rst", "A")
    assert distribution.requires == [
        'typing-extensions; python_version < "3.11"',
        'matplotlib>=3; os_name == "posix" and extra == "plots"',
    ]
    assert [(e.group, e.name, e.value) for e in distribution.entry_points] == [
        ("console_scripts", "plain", "plain:main")
    ]


def test_one_module_for_a_single_python_decides_the_tag():
    assert WHEEL.name.startswith("plain_sources-0.3.post1")
    assert "abi3" not in WHEEL.name


def test_a_script_is_for_the_python_that_installs_it():
    with zipfile.ZipFile(WHEEL) as wheel:
        (script,) = (name for name in wheel.namelist() if name.endswith(".data/scripts/plain-tool"))
        assert wheel.read(script).startswith(b"#!python\n")


def test_the_notices_are_those_of_what_is_linked():
    notices = importlib.metadata.distribution("plain-sources").read_text("licenses/THIRD_PARTY_NOTICES")
    titles = [line for line in notices.splitlines() if line.startswith("==== ")]
    assert any("CUB" in title for title in titles)
    assert not any("cutlass" in title for title in titles)


def test_a_wheel_without_modules_is_pure():
    import renamed

    assert renamed.__version__ == "0.3.post1"
    assert PURE_WHEEL.name.startswith("plain_pure-2.0.0rc1")
    assert PURE_WHEEL.name.endswith("-py3-none-any.whl")
    assert importlib.metadata.distribution("plain-pure").read_text("licenses/THIRD_PARTY_NOTICES") is None
