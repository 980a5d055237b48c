"""Marks that skip a test, with the reason, on a machine that cannot run it."""

import pytest
import torch

HAS_GPU = torch.cuda.is_available()

requires_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a CUDA GPU and a CUDA build of torch")

DEVICES = ["cpu", pytest.param("cuda", marks=requires_gpu)]

on_both_devices = pytest.mark.parametrize("device", DEVICES)


def require_gpu_memory(gigabytes):
    """Skip the running test unless that much GPU memory is free."""
    torch.cuda.empty_cache()
    free = torch.cuda.mem_get_info()[0] / 2**30
    if free < gigabytes:
        pytest.skip(f"needs {gigabytes} GB of free GPU memory, found {free:.1f}")


def delay_stream(milliseconds=20):
    """Keep the current stream busy for about that long, so that work on a wrong stream would overtake it."""
    torch.cuda._sleep(int(milliseconds * 1.5e6))


def capture(function):
    """Run ``function`` once, capture a second call in a CUDA graph, and return the graph and that call's result."""
    function()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function()
    return graph, result
