"""A file that is damaged or too large is unreadable, never clean."""

import subprocess
import zipfile

import pytest

from tests.tools.spill_check.checker import HERE, check


def wheel_with(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as wheel:
        for name, data in ({"a/good.o": (HERE / "clean.o").read_bytes()} | members).items():
            wheel.writestr(name, data)
    return path


@pytest.mark.parametrize("length", [-1, -100, 3000, 20, 2, 0])
def test_a_library_that_is_cut_short_beside_good_code(tmp_path, length):
    cut = (HERE / "small_spill.so").read_bytes()[:length]
    status, output = check(wheel_with(tmp_path / "a.whl", {"a/cut.so": cut}))
    assert (status, "a/cut.so: it is cut short" in output) == (2, True), output


def test_an_archive_that_is_cut_short(tmp_path):
    archive = tmp_path / "a.a"
    subprocess.run(["ar", "rc", archive, HERE / "clean.o", HERE / "small_spill.o"], check=True)
    assert check(archive)[0] == 1
    archive.write_bytes(archive.read_bytes()[:-100])
    assert check(archive)[0] == 2


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@pytest.mark.parametrize("offset", [0, 27, 38, 500])  # The header, the name's length, the magic number and the body.
def test_a_damaged_member(tmp_path, compression, offset):
    path = wheel_with(tmp_path / "a.whl", {"a/bad.so": (HERE / "small_spill.so").read_bytes()}, compression)
    with zipfile.ZipFile(path) as wheel:
        start = wheel.getinfo("a/bad.so").header_offset + offset
    data = bytearray(path.read_bytes())
    data[start : start + 8] = bytes(byte ^ 0x55 for byte in data[start : start + 8])
    path.write_bytes(data)
    status, output = check(path)
    assert (status, "a/bad.so: it cannot be unpacked" in output) == (2, True), output


def test_what_is_unpacked_is_capped(tmp_path):
    path = wheel_with(tmp_path / "a.whl", {"a/zeros": bytes(2 << 20)}, zipfile.ZIP_DEFLATED)
    assert check(path, "--max-unpacked=3")[0] == 0
    status, output = check(path, "--max-unpacked=1")
    assert (status, "a/zeros: unpacking it would pass the limit of 1 MiB" in output) == (2, True)
    assert check(HERE / "clean.o", "--max-unpacked=0")[0] == 2
