"""The package as a whole: import, the self-check, the examples, threads and fork."""

import runpy
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata, resources
from pathlib import Path

import pytest
import torch

import deep_select
from deep_select import __main__ as command
from tests.python.deep_select.oracle import Call, Rows
from tests.support.gpu import on_both_devices, requires_gpu
from tests.support.process import check_script

EXAMPLES = Path(__file__).parents[3] / "examples" / "topk"


def test_public_names():
    public = {name for name in dir(deep_select) if not name.startswith("_")}
    assert public == set(deep_select.__all__) - {"__version__"}
    assert public >= {"compat", "deep_select_cuda", "get_stride_requirement", "interface", "topk"}
    assert deep_select.__version__ == metadata.version("deep_select")
    assert resources.files(deep_select).joinpath("py.typed").is_file()


def test_import_loads_no_framework_and_no_driver():
    check_script("""
        import sys, deep_select
        assert not {"torch", "paddle", "numpy"} & set(sys.modules)
        assert "libcuda.so" not in open("/proc/self/maps").read()
    """)


@pytest.mark.parametrize(("name", "found", "needed"), [("torch", "2.9.1", "2.10"), ("paddle", "3.2.0", "3.3")])
def test_an_old_framework_is_told_the_version_needed(name, found, needed):
    output = check_script(f"""
        import sys, types, deep_select
        old = sys.modules["{name}"] = types.ModuleType("{name}")
        old.__version__, old.Tensor = "{found}", type("Tensor", (), {{}})
        try:
            deep_select._api._link_values.run(old.Tensor(), None, None)
        except RuntimeError as error:
            print(error)
    """)
    assert f"{name} {needed} or newer is needed" in output
    assert f"found {name} {found}" in output


def test_self_check_without_a_framework():
    output = check_script("""
        import runpy, sys
        sys.modules["torch"] = sys.modules["paddle"] = None
        runpy.run_module("deep_select", run_name="__main__")
    """)
    assert f"deep_select {deep_select.__version__}\nbuilt for: " in output
    assert "self-check, cpu: ok\nneither torch nor Paddle" in output


@pytest.fixture
def self_check(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["deep_select"])
    monkeypatch.setitem(sys.modules, "paddle", sys.modules.get("paddle"))  # checked only if it is loaded already
    return lambda: (command.main(), capsys.readouterr().out)


def test_self_check_passes(self_check):
    status, output = self_check()
    assert status == 0
    assert f"torch {torch.__version__} on cpu: ok" in output


@requires_gpu
def test_self_check_covers_the_gpu(self_check):
    status, output = self_check()
    assert status == 0
    assert f"cuda:0: {torch.cuda.get_device_name(0)} (compute capability" in output
    assert "on cuda:0: ok" in output


def test_self_check_notices_a_wrong_result(self_check, monkeypatch):
    monkeypatch.setattr(command, "topk", lambda input, k, sorted: deep_select.topk(input, k, sorted_index=True))
    status, output = self_check()
    assert status == 1
    assert "FAILED: wrong result" in output


@on_both_devices
@pytest.mark.parametrize(
    ("example", "expected"),
    [
        ("sparse_attention_indexer.py", "keys chosen per request: [512, 512, 100, 512]"),
        ("sampling.py", "next tokens:"),
        ("serving_recipes.py", "packed prefill: ok"),
    ],
)
def test_example(device, example, expected, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example, "--device", device])
    runpy.run_path(str(EXAMPLES / example), run_name="__main__")
    assert expected in capsys.readouterr().out


def test_cpu_calls_from_several_threads():
    calls = [Call(Rows(torch.randn(64, 5000 + i)), 100) for i in range(4)] * 10
    with ThreadPoolExecutor(4, initializer=torch.set_num_threads, initargs=[3]) as threads:
        results = list(threads.map(Call.run, calls))
    torch.set_num_threads(1)
    for call, result in zip(calls, results, strict=True):
        call.verify(*result)


def test_cpu_threads_follow_torch_and_survive_fork():
    check_script("""
        import os, signal, torch, deep_select
        threads = lambda: len(os.listdir("/proc/self/task"))
        input = torch.randn(64, 20_000)

        torch.set_num_threads(1)
        before = threads()
        expected = deep_select.topk(input, 10)[1].tolist()
        assert threads() == before

        torch.set_num_threads(3)
        before = threads()
        assert deep_select.topk(input, 10)[1].tolist() == expected
        assert threads() == before + 2

        if os.fork() == 0:
            signal.alarm(60)
            os._exit(0 if deep_select.topk(input, 10)[1].tolist() == expected and threads() >= 3 else 1)
        assert os.wait()[1] == 0
    """)


def test_calls_leak_no_references():
    input, buffer, end = torch.randn(4, 50), torch.empty(4, 5, dtype=torch.int64), torch.full((4,), 40)
    before = [sys.getrefcount(each) for each in (input, buffer, end)]
    for _ in range(100):
        deep_select.topk(input, 5, end=end, output_idx=buffer)
        with pytest.raises(ValueError):
            deep_select.topk(input, 6, end=end, output_idx=buffer)
    assert [sys.getrefcount(each) for each in (input, buffer, end)] == before
    outputs = [weakref.ref(each) for each in deep_select.topk(input, 5)]
    assert [each() for each in outputs] == [None, None]
