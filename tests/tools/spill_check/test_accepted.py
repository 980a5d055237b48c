"""Plain sources, and the file of accepted spills."""

import json

import pytest

from tests.tools.spill_check.checker import HERE, PLAIN, ROW, check, expecting
from tools.spill_check.names import demangled, stable


@pytest.fixture
def file(tmp_path):
    return tmp_path / "accepted_spills.json"


@pytest.fixture
def plain(tmp_path):
    return expecting(tmp_path, PLAIN)


def entries(file):
    return {entry["name"]: entry["accepted"] for entry in json.loads(file.read_text())["kernels"]}


@pytest.mark.parametrize("name", ["heavy_spill.o", "shared_spill.o", "recursion.o", "printf.o"])
def test_what_was_accepted_passes_and_a_new_kernel_does_not(plain, file, name):
    assert check(plain, HERE / name)[0] == 1
    assert check(plain, "--accept-to", file, HERE / name)[0] == 0
    assert check(plain, "--accepted", file, HERE / name)[0] == 0
    status, output = check(plain, "--accepted", file, HERE / name, HERE / "array.o")
    assert (status, output.count("FAILED"), "FAILED indexes(int*) for sm_90a" in output) == (1, 1, True)


@pytest.mark.parametrize(("figure", "change", "status"), [("spills", -1, 1), ("stack", -1, 1), ("spills", 1, 0)])
def test_only_a_figure_that_got_worse_fails(plain, file, figure, change, status):
    check("--accept-to", file, HERE / "heavy_spill.o")
    document = json.loads(file.read_text())
    document["kernels"][0]["accepted"]["sm_89"][figure] += change
    file.write_text(json.dumps(document))
    found, output = check(plain, "--accepted", file, HERE / "heavy_spill.o")
    assert (found, output.count("FAILED"), output.count("for sm_89 (")) == (status,) * 3


def test_accepting_again_replaces_only_the_architectures_that_were_built(file):
    check("--accept-to", file, HERE / "heavy_spill.o")
    check("--accept-to", file, HERE / "array.o", HERE / "clean.o")
    found = entries(file)
    assert found["indexes(int*)"] == {"sm_90a": {"spills": 0, "stack": 256}}
    assert set(found["pressure<64>(float*)"]) == {"sm_89", "sm_100a", "sm_103a", "sm_120"}
    assert len(found) == 2


def test_a_row_keeps_its_own_budget_beside_plain_sources(tmp_path, file):
    row = ROW | {"namespace": "pressure", "kernels": ["pressure"]}
    mixed = (expecting(tmp_path, row, PLAIN), HERE / "small_spill.o", HERE / "array.o")
    check("--accept-to", file, *mixed)
    assert list(entries(file)) == ["indexes(int*)"]
    status, output = check("--accepted", file, *mixed)
    assert (status, output.count("FAILED"), "FAILED grid.row: pressure" in output) == (1, 1, True)


@pytest.mark.parametrize("name", ["guarded.o", "never_instantiated.o", "ptx_only.o"])
def test_plain_sources_may_have_empty_kernels_or_none(plain, file, name):
    file.touch()
    assert check(plain, "--accepted", file, HERE / name)[0] == 0


def test_the_gate_says_how_to_accept(plain, tmp_path):
    assert "kernel-grid accept-spills" in check(plain, f"--report-to={tmp_path / 'report'}", HERE / "array.o")[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 2}', "its version is 2"),
        ("<<<<<<< HEAD", "not a file of accepted spills"),
        ("[]", "not a file of accepted spills"),
        ('{"version": 1, "kernels": [{"symbol": "k", "accepted": {"sm_80": {"stack": "8"}}}]}', "must hold counts"),
    ],
)
@pytest.mark.parametrize("option", ["--accepted", "--accept-to"])
def test_a_file_that_cannot_be_read_is_refused_and_kept(file, option, text, message):
    file.write_text(text)
    status, output = check(option, file, HERE / "array.o")
    assert (status, message in output, file.read_text()) == (2, True, text)


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("plain_c", "plain_c"),
        ("_ZN2v133_GLOBAL__N__415a4c4c_4_n_cu__Z1fv1kEPi", "v1::(anonymous namespace)::k(int*)"),
        (f"_ZN2v1133_GLOBAL__N__415a4c4c_4_n_cu__Z1fv{'x' * 100}1kEPi", "v1::(anonymous namespace)::k(int*)"),
        ("__nv_static_22__415a4c4c_4_n_cu__Z1fv__Z1sPi", "s(int*)"),
        ("_Z1kIN32_INTERNAL_415a4c4c_4_n_cu_415a4c1TEEvv", "k<_INTERNAL::T>()"),
    ],
)
def test_a_name_does_not_depend_on_the_folder_of_the_build(symbol, name):
    assert demangled(symbol) == name
    assert stable(symbol) == stable(symbol.replace("415a4c4c", "0123abcd"))
