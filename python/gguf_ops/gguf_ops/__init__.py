"""GGUF block formats on torch tensors: decoding, products with packed matrices, and whole models."""

from . import nn
from ._blocks import dequantize, embed, quantize
from ._build_info import VERSION as __version__
from ._layers import rmsnorm, rope_
from ._model import load_model
from ._products import linear, linear_experts

__all__ = [
    "__version__",
    "dequantize",
    "embed",
    "linear",
    "linear_experts",
    "load_model",
    "nn",
    "quantize",
    "rmsnorm",
    "rope_",
]
