"""The screen that spares clean cubins the disassembly must agree with the disassembly."""

import re

import pytest

from tests.tools.spill_check.checker import HERE
from tools.spill_check import cuobjdump, screen
from tools.spill_check.parse import image_arch, parse


def cubins(name, folder):
    images = list(cuobjdump.images(HERE / name, "-res-usage"))
    return list(zip(cuobjdump.extract_cubins(HERE / name, folder, 1 << 30), images, strict=True))


def test_gives_the_figures_of_the_disassembly(tmp_path):
    pairs = cubins("plain.o", tmp_path)
    screened = [screen.clean_kernels(cubin.read_bytes(), image_arch(image), image) for cubin, image in pairs]
    assert len(screened) == 6
    assert screened == [
        parse(text).kernels for text in cuobjdump.images(HERE / "plain.o", "-res-usage", "-elf", "-sass")
    ]


@pytest.mark.parametrize("blinded", ["_has_annotations", "_uses_local_memory"])
def test_each_sign_of_a_spill_is_seen_on_every_architecture(tmp_path, monkeypatch, blinded):
    monkeypatch.setattr(screen, blinded, lambda _: False)
    for cubin, image in cubins("heavy_spill.o", tmp_path):
        assert (
            screen.clean_kernels(cubin.read_bytes(), image_arch(image), re.sub(r"STACK:\d+", "STACK:0", image)) is None
        )


def test_leaves_an_unknown_architecture_to_the_disassembly(tmp_path):
    cubin, image = cubins("plain.o", tmp_path)[0]
    assert screen.clean_kernels(cubin.read_bytes(), "sm_130", image) is None
