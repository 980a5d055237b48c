"""Grouped GEMM and token permutation for mixture-of-experts layers, on CUDA tensors of torch."""

from . import backend, ops
from ._build_info import VERSION as __version__

__all__ = ["__version__", "backend", "ops"]
