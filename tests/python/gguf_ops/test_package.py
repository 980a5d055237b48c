from pathlib import Path

import gguf_ops
from tests.support.process import check_python, check_script


def test_the_module_is_built_for_the_stable_abi():
    assert Path(gguf_ops._native.__file__).name == "_native.abi3.so"


def test_needs_neither_gguf_nor_transformers_nor_a_gpu_nor_assertions():
    script = """
        import sys
        sys.modules["gguf"] = sys.modules["transformers"] = None
        import gguf_ops, torch
        print(gguf_ops.dequantize(gguf_ops.quantize(torch.full((32,), 8.0), 2), 2).sum().item())
        try:
            gguf_ops.quantize(torch.zeros(33), 2)
        except ValueError:
            print("refused", torch.cuda.is_initialized())
    """
    assert check_script(script, "-O").split() == ["256.0", "refused", "False"]


def test_the_example():
    lines = check_python(Path(__file__).parents[3] / "examples/read_gguf.py").splitlines()
    errors = {line.split()[1]: float(line.split()[-1]) for line in lines[:-1]}
    assert errors["F32"] == 0 < errors["Q8_0"] < 0.01 < errors["Q4_0"] < errors["MXFP4"] < 0.2
    assert lines[-1].startswith("embedded 3 tokens: (3, 256)")


def test_products_on_several_threads_survive_a_fork():
    # The parent's product runs on torch's OpenMP threads, which the child does not have.
    script = """
        import os, signal, torch, gguf_ops
        torch.set_num_threads(3)
        data, x = gguf_ops.quantize(torch.randn(512, 512), 8), torch.randn(512)
        expected = gguf_ops.linear(x, data, 8).tolist()
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(gguf_ops.linear(x, data, 8).tolist() != expected)
        print(os.wait()[1])
    """
    assert check_script(script).split() == ["0"]
