"""Builds the floor, and DeepSelect's and SGLang's kernels from the pinned sglang wheel. Needs nvcc 13, but no GPU.

The benchmark does this itself. For a GPU host without a network, run it elsewhere and copy the folder over:
python -m benchmarks.topk.build_rivals FOLDER --capability 90 --python-version 3.12
"""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

# Wheel, and the part of it that is unpacked. Nothing is installed, and none of sglang's Python is run.
PINS = {
    "sglang==1.0.1": "sglang/kernels/jit/",
    "nvidia-cutlass==4.2.0.0": "cutlass_library/source/include/",
    "apache-tvm-ffi==0.1.16": "",
}
CLUSTER_SIZES = (2, 3, 4, 8, 16)

# DeepSelect's own tunings by dtype and largest k, for one wave of blocks and for more: threads, blocks per SM,
# elements per round, rebuild threshold, pipeline depth.
DEEPSELECT_TUNINGS = {
    ("bfloat16", 512): ["512, 1, 8192, 4096, 5", "256, 2, 4096, 4096, 4"],
    ("bfloat16", 1024): ["512, 1, 8192, 4096, 5", "256, 2, 4096, 4096, 3"],
    ("bfloat16", 4096): ["512, 1, 8192, 4096, 3"],
    ("float32", 512): ["512, 1, 8192, 4096, 3"],
    ("float32", 4096): ["256, 1, 4096, 4096, 3"],
}


class Library(NamedTuple):
    header: str  # under sglang/kernels/jit/csrc
    exports: dict[str, str]
    flags: list[str]


def _deepselect(
    entry: str, dtype: str, largest_k: int, tunings: list[str], sort: bool = False, cluster: int = 1
) -> str:
    element = {"bfloat16": "bf16_t", "float32": "fp32_t"}[dtype]
    outputs = "int64_t, true, false, true" if sort else "int32_t, false, false, false"
    configs = [
        f"TopkSelectConfig<{element}, {outputs}, {largest_k}, {each}, 512, {cluster}, false>" for each in tunings
    ]
    return f"deep_select::{entry}<{', '.join(configs)}>::topk"


def _libraries(capability: int) -> dict[str, Library]:
    """The flags are those with which SGLang compiles each kernel."""
    one_block = {
        f"{dtype}_{k}": _deepselect("TopkNormal", dtype, k, tunings)
        for (dtype, k), tunings in DEEPSELECT_TUNINGS.items()
    }
    one_block["float32_512_sorted"] = _deepselect(
        "TopkNormal", "float32", 512, DEEPSELECT_TUNINGS["float32", 512], True
    )
    clusters = {
        f"cluster_{size}": _deepselect("TopkCluster", "bfloat16", 1024, ["512, 1, 8192, 4096, 5"], cluster=size)
        for size in CLUSTER_SIZES
    }
    deepselect = ["--expt-extended-lambda", "--use_fast_math", "--ftz=false", "-Xptxas=--register-usage-level=10"]
    v2 = {"plan": "TopKKernel<true>::plan", "run": "TopKKernel<true>::transform_paged"}
    # SGLang asks the GPU how many clusters fit. These are an H100's counts; other GPUs get its built-in defaults.
    v2_flags = ["-DSGL_TOPK_MODE=1"]
    if capability == 90:
        v2_flags += ["-DSGL_TOPK_V2_MAX_C8_OCC2=30", "-DSGL_TOPK_V2_MAX_C16_OCC1=7"]
    return {
        "sglang_short": Library("deepseek_v4/topk_bf16_small.cuh", {"run": "TopKBF16Kernel<true>::transform"}, []),
        "deepselect": Library("deep_select/entry.cuh", one_block, deepselect),
        "sglang_cluster": Library("deep_select/entry.cuh", clusters, deepselect),
        "sglang_bfloat16": Library("deepseek_v4/topk_v2.cuh", v2, [*v2_flags, "-DSGL_TOPK_SCORE_BF16"]),
        "sglang_float32": Library("deepseek_v4/topk_v2.cuh", v2, v2_flags),
    }


def _unpack(folder: Path, wheels: Path, python_version: str) -> None:
    platforms = [f"--platform=manylinux_2_{minor}_{platform.machine()}" for minor in range(17, 35)]
    for pin, part in PINS.items():
        pattern = pin.replace("-", "_").replace("==", "-") + "-*.whl"
        if not any(wheels.glob(pattern)):
            print(f"downloading {pin}", file=sys.stderr)
            options = ["--quiet", "--no-deps", "--only-binary=:all:", f"--python-version={python_version}", *platforms]
            subprocess.run([sys.executable, "-m", "pip", "download", *options, f"--dest={wheels}", pin], check=True)
        with zipfile.ZipFile(next(wheels.glob(pattern))) as wheel:
            wheel.extractall(
                folder / ("source" if part else "python"), [n for n in wheel.namelist() if n.startswith(part)]
            )


def _compile(source: Path, library: Path, capability: int, flags: list[str]) -> None:
    if not shutil.which("nvcc"):
        raise RuntimeError(f"building {library.name} needs nvcc 13 on PATH")
    print(f"compiling {library.name}", file=sys.stderr)
    library.parent.mkdir(parents=True, exist_ok=True)
    arch = f"{capability}{'a' if capability >= 90 else ''}"
    partial = library.with_suffix(".partial")
    command = ["nvcc", "-shared", "-O3", "-std=c++20", "-w", f"-gencode=arch=compute_{arch},code=sm_{arch}"]
    command += ["-Xcompiler=-fPIC,-fvisibility=hidden,-fno-gnu-unique", "-Xlinker=-s", *flags]
    subprocess.run([*command, str(source), "-o", str(partial)], check=True)
    partial.rename(library)


def library_path(folder: Path, capability: int, name: str) -> Path:
    return folder / f"sm_{capability}" / f"{name}.so"


def build_floor(folder: Path, capability: int) -> Path:
    library = library_path(folder, capability, "floor")
    if not library.exists():
        _compile(Path(__file__).with_name("floor.cu"), library, capability, [])
    return library


def build_rivals(folder: Path, capability: int, wheels: Path | None = None, python_version: str | None = None) -> None:
    """Build whatever ``folder`` lacks. Wheels are taken from ``wheels``, and downloaded to it if they are not there."""
    if capability < 90:
        raise RuntimeError("the rivals' kernels need compute capability 9.0 or newer")
    missing = {
        n: each for n, each in _libraries(capability).items() if not library_path(folder, capability, n).exists()
    }
    if not missing:
        return
    _unpack(folder, wheels or folder / "wheels", python_version or "{}.{}".format(*sys.version_info))
    jit = folder / "source/sglang/kernels/jit"
    vendor = jit / "csrc/deep_select/vendor"
    includes = [jit / "include", jit / "csrc", vendor, vendor / "3rdparty/kerutils/include"]
    includes += [folder / "source/cutlass_library/source/include", folder / "python/tvm_ffi/include"]
    common = [f"-I{each}" for each in includes] + [f"-DSGL_CUDA_ARCH={capability}0", "--expt-relaxed-constexpr"]
    common += [f"-L{folder / 'python/tvm_ffi/lib'}", "-ltvm_ffi"]

    def build(name: str, library: Library) -> None:
        lines = ["#include <tvm/ffi/tvm_ffi.h>", f'#include "{library.header}"', "namespace sglang {"]
        lines += [f"TVM_FFI_DLL_EXPORT_TYPED_FUNC({key}, ({function}));" for key, function in library.exports.items()]
        source = folder / "source" / f"{name}.cu"
        source.write_text("\n".join([*lines, "}\n"]))
        _compile(source, library_path(folder, capability, name), capability, common + library.flags)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(build, missing, missing.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--capability", type=int, default=90, help="of the GPU: 90 for an H100")
    parser.add_argument("--python-version", help="of the GPU host; the default is this one's")
    parser.add_argument("--wheels", type=Path, help="a folder of wheels that are already downloaded")
    args = parser.parse_args()
    build_floor(args.folder, args.capability)
    build_rivals(args.folder, args.capability, args.wheels, args.python_version)
