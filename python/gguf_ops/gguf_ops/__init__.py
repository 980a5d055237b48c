"""GGUF block formats, and the small operators around them, on torch tensors."""

from ._blocks import dequantize, embed, quantize
from ._build_info import VERSION as __version__
from ._layers import rmsnorm, rope_

__all__ = ["__version__", "dequantize", "embed", "quantize", "rmsnorm", "rope_"]
