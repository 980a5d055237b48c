"""Mixture-of-experts layers, and the grouped products and token permutations in them, on CUDA tensors of torch."""

from . import backend, ops
from ._build_info import VERSION as __version__
from ._moe import moe

__all__ = ["__version__", "backend", "moe", "ops"]
