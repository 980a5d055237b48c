"""What stops the build, and what it says."""

import re

import pytest

from tests.proofs.support import DEMO, DEMO_FOLDER

BUILD = DEMO_FOLDER + "BUILD.bazel"


def refusal(checkout, *arguments, **variables):
    result = checkout.bazel("build", *arguments, DEMO, check=False, **variables)
    assert result.status == 1, result.stderr
    return result.stderr


def test_a_spill_fails_the_wheel_unless_the_gate_is_off_or_the_row_has_a_budget(checkout):
    spill = """
      float v[40], *p = static_cast<float*>(args.out) + threadIdx.x;
      _Pragma("unroll") for (int j = 0; j < 40; ++j) v[j] = p[j * 256];
      __syncthreads(); *p = 0; __syncthreads();
      _Pragma("unroll") for (int j = 0; j < 40; ++j) p[j * 256] += v[j];
      const int i ="""
    checkout.replace(DEMO_FOLDER + "fill.cuh", "const int i =", spill)
    checkout.replace(DEMO_FOLDER + "fill.cuh", "__launch_bounds__(Config::threads)", "")
    checkout.replace(BUILD, '"order": "kRising",', '"order": "kRising", "ptxasopts": ["--maxrregcount=24"],')
    failure = r"f32_kRising_threads128_checked: fill_kernel for sm_90a \(24 registers, \d+ bytes of stack\): spill"
    assert re.search(failure, refusal(checkout))

    tests = ["//tests/tools/demo:fill_grid_spill_test", DEMO + "_spill_test"]
    result = checkout.bazel("test", "--//:spill_gate=false", *tests, check=False)
    assert (result.status, len(re.findall(failure, result.stdout + result.stderr))) == (3, 2)

    checkout.replace(BUILD, '"ptxasopts"', '"budget": {"stack": 256, "spills": 99, "reason": "a test"}, "ptxasopts"')
    assert checkout.bazel("test", *tests).ran("CudaCompile") == []

    # Figures for one toolkit count only when that toolkit builds.
    checkout.replace(BUILD, '"spills": 99', '"toolkits": {"12.9": {"spills": 99}}')
    assert re.search(failure, refusal(checkout))
    checkout.replace(BUILD, '"12.9"', '"13.0"')
    assert checkout.bazel("test", *tests).ran("CudaCompile") == []


def test_a_kernel_that_two_architectures_would_share(checkout):
    shared = "template <int> __global__ void shared(int* p) { *p = 1; }\ntemplate __global__ void shared<0>(int*);\n"
    checkout.replace(DEMO_FOLDER + "fill.cuh", "template <class Config>", shared + "template <class Config>")
    assert "belongs to no row" in refusal(checkout)


def test_thrusts_kernels_need_cub_kernels_but_no_listing(checkout):
    header = DEMO_FOLDER + "fill.cuh"
    includes = "#include <thrust/execution_policy.h>\n#include <thrust/extrema.h>\n#include <thrust/fill.h>\n"
    calls = """
      int* const out = static_cast<int*>(args.out);
      thrust::fill(thrust::cuda::par.on(stream), out, thrust::max_element(thrust::device, out, out + args.count), 1);
      return cudaGetLastError();"""
    checkout.replace(header, "#include", includes + "#include")
    checkout.replace(header, "return cudaGetLastError();", calls)
    assert "for CUB's, set cub_kernels" in refusal(checkout)

    checkout.replace(BUILD, "    host_deps = ", "    cub_kernels = True,\n    host_deps = ")
    result = checkout.bazel("test", "--test_output=all", "//tests/tools/demo:fill_grid_spill_test")
    # Thrust launches a kernel of its own for the search, and one of CUB's to fill.
    assert all(f"checked: {name}" in result.stdout for name in ("_kernel_agent", "static_kernel")), result.stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"wgmma"', '"wmma"', r"kernel_grid \S*:fill_grid: row 1, .*kFalling.*: 'wmma' is no need"),
        ("checked = [True]", "checked = True", "grid.product: 'checked' must be a list"),
        ("checked = [True]", 'order = ["kUp"]', "grid.product: the rows .* both set 'order'"),
        ("    rows = ", "    rows = grid.zip(a = [1], b = []) + ", "grid.zip: the lists must be equally long"),
        ("    rows = ", '    rows = grid.exclude([{"a": 1}], a = 2) + ', 'no row matches {"a": 2}'),
        ('"order": "kRising",', '"order": "kRising", "needs": ["tma"],', "would hold no kernel for 8.0"),
    ],
)
def test_a_faulty_grid(checkout, old, new, message):
    checkout.replace(BUILD, old, new)
    assert re.search(message, refusal(checkout, "--//:cuda_archs=8.0"))


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--//:cuda_archs=9.0,7.0", "--//:cuda_archs: '7.0' is too old"),
        ("--//:cuda_version=12", "--//:cuda_version is '12', but must be one of 12.9, 13.0"),
        ("--//:python_version=3.8", "--//:python_version is '3.8', but must be one of"),
        ("--//:local_version=a/b", "--//:local_version is 'a/b'"),
    ],
)
def test_a_bad_flag(checkout, flag, message):
    assert message in refusal(checkout, flag)


def test_a_bad_torch_cuda_arch_list(checkout):
    message = refusal(checkout, "--//:cuda_archs=", TORCH_CUDA_ARCH_LIST="8.0;nine")
    assert "TORCH_CUDA_ARCH_LIST: 'nine' is not a CUDA architecture" in message
