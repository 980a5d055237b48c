"""The generated table, seen through the installed wheel, for whatever architectures were selected."""

import demo
from demo._build_info import CUDA_ARCHS


def test_lists_each_row_for_the_architectures_that_can_hold_it():
    expected = []
    for arch in CUDA_ARCHS:
        sm = "sm_" + arch.removesuffix("+PTX").replace(".", "")
        expected.append((f"f32_kRising_threads128_checked.{sm}", arch, 0, "f32", 256 if sm == "sm_90a" else 128))
    for arch in CUDA_ARCHS:
        if arch.startswith("9.0a"):
            expected.append(("i32_kFalling_threads128_checked.sm_90a", arch, 1024, "i32", 128))
    assert [entry[:-1] for entry in demo.entries()] == expected


def test_no_two_entries_share_a_launcher():
    addresses = [entry[-1] for entry in demo.entries()]
    assert len(set(addresses)) == len(addresses)
