"""The flags, the --config groups and the helper targets."""

import json
import os
import re

from tests.proofs.support import DEMO, codes, cuda_commands, member, run, write_program


def test_the_default_architectures(checkout):
    commands = cuda_commands(checkout, "--//:cuda_archs=", TORCH_CUDA_ARCH_LIST="")
    assert codes(commands) == {"sm_80", "compute_80", "sm_90a", "sm_100a", "sm_103a"}


def test_torch_cuda_arch_list_applies_unless_the_flag_is_given(checkout):
    wanted = {"TORCH_CUDA_ARCH_LIST": "9.0;10.0f+PTX"}
    assert codes(cuda_commands(checkout, "--//:cuda_archs=", **wanted)) == {"sm_90a", "sm_100f", "compute_100f"}
    assert codes(cuda_commands(checkout, "--//:cuda_archs=sm_86", **wanted)) == {"sm_86"}


def test_native_asks_nvidia_smi(checkout, tmp_path):
    write_program(tmp_path / "nvidia-smi", "echo 12.0; echo 8.9")
    commands = cuda_commands(checkout, "--//:cuda_archs=native", PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert codes(commands) == {"sm_89", "sm_120a"}


def test_unusual_architectures_give_a_sound_wheel(checkout):
    checkout.bazel("test", "--//:cuda_archs=7.5 10.0f+PTX 11.0+PTX 12.1", "//tests/tools/demo:all")


def test_sweep_adds_its_rows(checkout):
    assert len(cuda_commands(checkout, "--config=sweep")) == len(cuda_commands(checkout)) + 1


def test_debug_has_device_symbols_and_assertions_and_no_gate(checkout):
    result = checkout.bazel("build", "--config=debug", DEMO)
    assert len(result.ran("CudaCompile")) == 2
    assert all({"-G", "-g"} <= set(spawn.command) for spawn in result.ran("CudaCompile"))
    assert not any("-DNDEBUG" in spawn.command or spawn.mnemonic == "SpillGate" for spawn in result.spawns)
    assert b".debug_info" in member(checkout.output("--config=debug", DEMO), ".so")


def test_profile_has_line_information_and_the_gate(checkout):
    result = checkout.bazel("build", "--config=profile", DEMO)
    assert [spawn.command.count("-lineinfo") for spawn in result.ran("CudaCompile")] == [1, 1]
    assert len(result.ran("CudaInspect")) == 2


def test_the_checker_reads_a_file_relative_to_the_user(checkout):
    checkout.bazel("build", DEMO)
    (checkout.root / "copy.whl").write_bytes(checkout.output(DEMO).read_bytes())
    assert checkout.bazel("run", "//tools/spill_check", "--", "copy.whl").stdout.count("fill_kernel") == 2
    assert checkout.bazel("run", "//tools/spill_check", "--", "LICENSE", check=False).status == 2
    (checkout.root / "copy.whl").unlink()


def test_the_report(checkout):
    header, *rows, _ = checkout.bazel("run", DEMO + "_report").stdout.splitlines()
    assert header.split() == ["arch", "registers", "shared", "stack", "spills", "code", "kernel"]
    assert [bool(re.match(r"sm_90a +[1-9]\d*( +0){3} +[1-9]\d+ .*fill_kernel", row)) for row in rows] == [True, True]


def test_compile_commands_work_outside_bazel(checkout, tmp_path):
    checkout.bazel("run", "//:compile_commands", "--", DEMO)
    entries = json.loads((checkout.root / "compile_commands.json").read_text())
    for name in ("binding.cc", ".cu"):
        entry = next(entry for entry in entries if entry["file"].endswith(name))
        arguments = entry["arguments"]
        for option in {"-o", "-MF"} & set(arguments):
            arguments[arguments.index(option) + 1] = str(tmp_path / option.strip("-"))
        run(*arguments, cwd=entry["directory"])
