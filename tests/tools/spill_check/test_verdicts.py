"""The checker's verdicts, on code that the pinned nvcc compiled."""

import json
import re
import sys
import zipfile

import pytest

from tests.tools.spill_check.checker import HERE, ROW, check, expecting, run


@pytest.mark.parametrize(
    ("file", "status", "text"),
    [
        ("clean.o", 0, "PTX for sm_80 is not judged"),
        (
            "small_spill.o",
            1,
            r"pressure<27>\(float\*\) = _Z8pressure\w+ for sm_90a \(32 registers, 8 bytes of stack\): spill",
        ),
        ("small_spill.so", 1, r"8 bytes of stack\): spill"),
        ("shared_spill.o", 1, r" 0 bytes of stack\): spill"),
        ("rdc_spill.o", 1, r" 0 bytes of stack\): spill"),
        ("recursion.o", 1, r" 0 bytes of stack\): local memory use"),
        ("printf.o", 1, "stack, not a spill .*: 16 bytes"),
        ("array.o", 1, "stack, not a spill .*: 256 bytes"),
        ("ptx_only.o", 2, "nothing to check: it holds only PTX"),
        ("never_instantiated.o", 2, "nothing to check: it holds no kernel"),
        ("absent.o", 2, "No such file"),
        ("test_verdicts.py", 2, "not an object, a library or a sound wheel"),
    ],
)
def test_verdict(file, status, text):
    found, output = check(HERE / file)
    assert (found, bool(re.search(text, output))) == (status, True), output


def test_sees_a_spill_on_every_architecture_through_compression():
    status, output = check(HERE / "heavy_spill.o")
    assert status == 1
    assert set(re.findall(r"for sm_(\w+) .*: spill", output)) == {"80", "89", "90a", "100a", "103a", "120"}


def test_a_kernel_is_empty_only_where_the_guard_removed_its_body():
    status, output = check(HERE / "guarded.o")
    assert status == 1
    assert set(re.findall(r"for sm_(\w+) .*: empty kernel", output)) == {"80", "90a"}


@pytest.mark.parametrize(
    ("file", "options", "status"),
    [
        ("array.o", ["--max-stack=256"], 0),
        ("array.o", ["--max-stack=255"], 1),
        ("small_spill.o", ["--max-stack=64"], 1),
        ("small_spill.o", ["--max-spills=64"], 1),
        ("small_spill.o", ["--max-stack=8", "--max-spills=64"], 0),
        ("shared_spill.o", ["--max-spills=64"], 0),
        ("recursion.o", ["--max-stack=4096", "--max-spills=4096"], 1),
        ("small_spill.o", ["--report-only"], 0),
    ],
)
def test_budgets(file, options, status):
    assert check(HERE / file, *options)[0] == status


def test_reads_the_libraries_in_a_wheel(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as wheel:
        wheel.write(sys.executable, "a/host_only.so")
    assert check(tmp_path / "a.whl")[0] == 2
    with zipfile.ZipFile(tmp_path / "a.whl", "a") as wheel:
        wheel.write(HERE / "small_spill.so", "a.libs/libkernels.so.1")
    assert check(tmp_path / "a.whl")[0] == 1


def test_json():
    result = run("--json", HERE / "small_spill.o", HERE / "clean.o")
    document = json.loads(result.stdout)
    assert (result.returncode, document["version"], document["clean"], document["ptx_archs"]) == (
        1,
        1,
        False,
        ["sm_80"],
    )
    found = [(k["name"], k["file"], k["arch"], k["stack"], bool(k["fault"])) for k in document["kernels"]]
    assert found == [
        ("pressure<27>(float*)", "small_spill.o", "sm_90a", 8, True),
        ("pressure<4>(float*)", "clean.o", "sm_80", 0, False),
    ]
    assert "No such file" in json.loads(run("--json", "absent.o").stdout)["error"]


def test_the_advice_names_the_flag_as_the_user_must_write_it(tmp_path):
    gate = (expecting(tmp_path, ROW), f"--report-to={tmp_path / 'report'}", HERE / "small_spill.o")
    assert " --//:spill_gate=false" in check(*gate)[1]
    assert " --@deep_select//:spill_gate=false" in check("--flag-prefix=@deep_select", *gate)[1]


@pytest.mark.parametrize(
    ("files", "changes", "status", "text"),
    [
        (["row.o"], {}, 0, "grid.row: owned"),
        (["row.o"], {"kernels": ["owned", "other"]}, 1, "should hold ['other', 'owned'], but holds ['owned']"),
        (["row.o", "row.o"], {}, 1, "but holds ['owned', 'owned']"),
        (["row.o"], {"arch": "sm_100a"}, 1, "for sm_100a should hold ['owned'], but holds []"),
        (["row.o"], {"namespace": "w_sm_90a"}, 1, "belongs to no row"),
        (["row.o"], {"ptx": True}, 1, "the PTX images should be {'sm_90a': 1}"),
        (["never_instantiated.o"], {}, 1, "but holds []"),
        # CUB's kernels need not be listed, but they are judged, and one that is listed must be there.
        (["row.o", "cub.o"], {"stack": 16}, 0, "grid.row: DeviceKernel"),
        (["row.o", "cub.o"], {}, 1, "FAILED grid.row: DeviceKernel for sm_90a"),
        (["row.o", "cub.o", "cub.o"], {"stack": 16, "kernels": ["owned", "DeviceKernel"]}, 0, "grid.row: owned"),
        (["row.o"], {"kernels": ["owned", "DeviceKernel"]}, 1, "but holds ['owned']"),
        (["row.o", "cub.o"], {"stack": 16, "kernels": ["DeviceKernel"]}, 1, "but holds ['DeviceKernel', 'owned']"),
    ],
)
def test_demands_exactly_the_expected_kernels(tmp_path, files, changes, status, text):
    found, output = check(expecting(tmp_path, ROW | changes), *(HERE / file for file in files))
    assert (found, text in output) == (status, True), output
