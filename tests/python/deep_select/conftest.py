import pytest
import torch

from tests.support.gpu import HAS_GPU, requires_gpu


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU")
    # The oracle's operators are small, and OpenMP's spinning makes them crawl when tests share cores.
    torch.set_num_threads(1)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if requires_gpu.mark in item.iter_markers():
            item.add_marker("gpu")


@pytest.fixture(autouse=True)
def _seed_and_check_context(request):
    if HAS_GPU and request.node.get_closest_marker("gpu"):
        try:
            torch.cuda.synchronize()
        except RuntimeError:
            pytest.skip("an earlier test's failure ended the CUDA context")
    torch.manual_seed(0)
