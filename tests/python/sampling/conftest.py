import pytest
import torch


@pytest.fixture(autouse=True)
def _seed():
    # The reference's operators are small, and OpenMP's spinning makes them crawl when tests share cores.
    torch.set_num_threads(1)
    torch.manual_seed(0)
