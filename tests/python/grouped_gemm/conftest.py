import pytest
import torch

from grouped_gemm import _build_info, _cublas


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture
def cutlass_route(monkeypatch):
    """Fails the test if gmm turns to cuBLAS."""
    major, minor = torch.cuda.get_device_capability()
    if (major, minor) not in [(9, 0), (10, 0), (10, 3)]:
        pytest.skip("this GPU has no CUTLASS kernel")
    targets = (f"{major}.{minor}a", f"{major}.{minor}f", f"{major}.0f")
    if not any(arch.startswith(targets) for arch in _build_info.CUDA_ARCHS):
        pytest.skip("the wheel was built without this GPU's own instructions")
    monkeypatch.delenv("GROUPED_GEMM_BACKEND", raising=False)
    monkeypatch.setattr(_cublas, "load", lambda: pytest.fail("gmm asked for cuBLAS"))


@pytest.fixture
def cublas_route(monkeypatch):
    """Forces the routes of GPUs that have no kernel made for them: cuBLAS for gmm, and mma.sync for the layer.

    It returns a list that grows each time gmm asks for cuBLAS.
    """
    monkeypatch.setenv("GROUPED_GEMM_BACKEND", "cublas")
    requests, load = [], _cublas.load
    monkeypatch.setattr(_cublas, "load", lambda: requests.append(None) or load())
    return requests


@pytest.fixture(params=["cutlass", "cublas"])
def route(request):
    request.getfixturevalue(f"{request.param}_route")
    return request.param


@pytest.fixture
def fp8_tensor_cores(cutlass_route):
    if torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("only Hopper multiplies in FP8")


@pytest.fixture(params=["fp8", "decode", "cublas"])
def fp8_route(request, monkeypatch):
    """The routes of Hopper, of Blackwell and of every other GPU."""
    fixtures = {"fp8": "fp8_tensor_cores", "decode": "cutlass_route", "cublas": "cublas_route"}
    request.getfixturevalue(fixtures[request.param])
    if request.param == "decode":
        monkeypatch.setenv("GROUPED_GEMM_BACKEND", "decode")
    return request.param
