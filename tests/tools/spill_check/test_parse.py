"""A change in cuobjdump's format must fail the gate, not pass it."""

import os
import subprocess
from pathlib import Path

import pytest

from tools.spill_check.model import Kernel, UnreadableError
from tools.spill_check.parse import parse


@pytest.fixture(scope="module")
def dump():
    tool = Path(os.environ["CUOBJDUMP"]).absolute()
    command = [tool, "-res-usage", "-elf", "-sass", Path(__file__).with_name("small_spill.o")]
    return subprocess.run(command, env={"PATH": str(tool.parent)}, capture_output=True, text=True, check=True).stdout


def test_reads_the_numbers(dump):
    (kernel,) = parse(dump).kernels
    assert (kernel.name, kernel.arch, kernel.registers, kernel.stack, kernel.shared) == ("pressure", "sm_90a", 32, 8, 0)
    assert kernel.spills == kernel.local_accesses == dump.count("STL") + dump.count("LDL") > 0


@pytest.mark.parametrize("word", ["STACK:", "Resource usage", ".nv.info.", "Function : ", " FUNC ", "/*0", "sm_90a"])
def test_fails_when_a_part_is_renamed(dump, word):
    with pytest.raises(UnreadableError):
        parse(dump.replace(word, "?"))


def test_fails_on_no_output():
    with pytest.raises(UnreadableError):
        parse("")


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("plain_c", "plain_c"),
        ("_Z4fill5Point", "fill"),
        ("_ZL4fillPf", "fill"),
        ("_ZN4demo6detail9fill_2d_4IN3row6ConfigEEEvPf", "fill_2d_4"),
    ],
)
def test_unqualified_name(symbol, name):
    assert Kernel(symbol, "sm_80", 0, 0, 0, 0, 0, 0, False).name == name
