import itertools
import json
import re
from pathlib import Path

LIBRARIES = json.loads(Path(__file__).with_name("libraries.json").read_text())


def rows(tunings):
    return {
        f"{dtype}_k{k}_threads{threads}_blocks{blocks}_{order}"
        for dtype, k, (threads, blocks), order in itertools.product(
            ["kHalf", "kFloat"], [512, 1024, 2048, 4096], tunings, ["sorted", "no_sorted"]
        )
        if not (threads in (128, 1024) and order == "sorted")
    }


def built_for(arch):
    return {name.split(".")[1] for name in LIBRARIES if name.endswith(arch)}


def test_each_architecture_gets_its_rows():
    portable, clustered = rows([(128, 1), (256, 1), (512, 1), (1024, 1)]), rows([(512, 4), (512, 8)])
    assert len(portable | clustered) == 80
    assert built_for("sm_90a") == built_for("sm_100a") == portable | clustered
    assert built_for("sm_80") == built_for("sm_103a") == portable


def test_flags_are_per_target():
    for name, library in LIBRARIES.items():
        tuned = name.endswith("sm_100a") and "_blocks1_" not in name
        assert library["ptxasopts"] == (["-O2", "-maxrregcount=64"] if tuned else ["-O2"])


def test_every_instance_has_a_namespace_of_its_own():
    namespaces = {re.search(r"^namespace (\w+) \{", library["source"], re.M)[1] for library in LIBRARIES.values()}
    assert len(namespaces) == len(LIBRARIES)


def test_config_holds_the_row():
    source = LIBRARIES["large.kFloat_k2048_threads512_blocks8_sorted.sm_100a"]["source"]
    assert re.findall(r"static constexpr (.*);", source) == [
        "::kernel_grid::Arch arch{100, ::kernel_grid::Target::kExact}",
        "::tests::DType dtype = ::tests::DType::kFloat",
        "int k = 2048",
        "int threads = 512",
        "int blocks = 8",
        "bool sorted = true",
    ]
