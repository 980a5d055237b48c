"""An example of a wheel that another Bazel module builds with our rules."""

from typing import Any

from ._native import launch


def saxpy_(a: float, x: Any, y: Any) -> None:
    """Adds a * x to y. Both are contiguous float32 torch tensors of one shape, on one GPU."""
    import torch

    alike = x.shape == y.shape and x.device == y.device
    if not (alike and all(t.is_cuda and t.is_contiguous() and t.dtype == torch.float32 for t in (x, y))):
        raise ValueError("x and y must be contiguous float32 tensors of one shape, on one GPU")
    if x.numel() > 0:
        with torch.cuda.device(x.device):
            major, minor = torch.cuda.get_device_capability()
            stream = torch.cuda.current_stream().cuda_stream
            launch(a, x.data_ptr(), y.data_ptr(), x.numel(), 10 * major + minor, stream)
