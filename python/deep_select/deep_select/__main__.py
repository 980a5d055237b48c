"""``python -m deep_select``: says what was built and what it sees, and checks a few results. Exits 1 on a failure."""

import argparse
import functools
import importlib
import importlib.util
import random
import sys
from collections.abc import Callable
from types import ModuleType

from . import __version__, _native, topk
from ._build_info import CUDA_ARCHS

Select = Callable[[list[float], int], list[int]]


def _check(label: str, select: Select) -> bool:
    generator = random.Random(0)
    try:
        for width, k in ((1000, 10), (70_001, 512)):
            # Small integers, which every dtype holds exactly, and which tie often.
            row = [float(generator.randint(-200, 200)) for _ in range(width)]
            if select(row, k) != sorted(range(width), key=row.__getitem__, reverse=True)[:k]:
                raise RuntimeError(f"wrong result for {width} columns and k {k}")
    except Exception as error:
        print(f"self-check, {label}: FAILED: {error}")
        return False
    print(f"self-check, {label}: ok")
    return True


def _select_tensor(framework: ModuleType, device: str, row: list[float], k: int) -> list[int]:
    if framework.__name__ == "torch":
        tensor = framework.tensor(row, dtype=framework.bfloat16, device=device)
    else:
        tensor = framework.to_tensor(row, dtype="float32", place=device.replace("cuda", "gpu"))
    return list(topk(tensor, k, sorted=True)[1].tolist())


def _check_framework(name: str, gpus: int) -> bool:
    try:
        framework = importlib.import_module(name)
    except Exception as error:
        print(f"self-check, {name}: FAILED: it cannot be imported: {error}")
        return False
    label = f"{name} {framework.__version__}"
    has_cuda = framework.cuda.is_available() if name == "torch" else framework.is_compiled_with_cuda()
    if gpus and not has_cuda:
        print(f"{label} cannot use a GPU, so none is checked through it")
    devices = ["cpu", *(f"cuda:{ordinal}" for ordinal in range(gpus if has_cuda else 0))]
    results = [
        _check(f"{label} on {device}", functools.partial(_select_tensor, framework, device)) for device in devices
    ]
    return all(results)


def main() -> int:
    argparse.ArgumentParser(prog="python -m deep_select", description=__doc__).parse_args()
    print(f"deep_select {__version__}")
    print(f"built for: {', '.join([*CUDA_ARCHS, 'the CPU'])}")
    results = []
    try:
        gpus = [description for _, description in _native.gpus()]
        print("\n".join(f"cuda:{ordinal}: {gpu}" for ordinal, gpu in enumerate(gpus)) or "no GPU or driver in use")
    except RuntimeError as error:
        print(f"GPUs: FAILED: {error}")
        gpus, results = [], [False]

    results.append(_check("cpu", _native.select_from_list))
    frameworks = [name for name in ("torch", "paddle") if importlib.util.find_spec(name)]
    if not frameworks:
        print("neither torch nor Paddle is installed, so no tensor was checked")
    results += [_check_framework(name, len(gpus)) for name in frameworks]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
