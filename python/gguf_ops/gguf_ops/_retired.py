"""The schemas that earlier releases gave torch, which exported programs name. Today's operators serve them."""

from collections.abc import Callable
from typing import Any

RETIRED: dict[str, Callable[..., Any]] = {
    "dequantize(Tensor data, int qtype, ScalarType dtype) -> Tensor": (
        lambda today, *args: today.dequantize.detached(*args, None)
    ),
    "dequantize_into(Tensor data, int qtype, ScalarType dtype, Tensor(a!) out) -> ()": (
        lambda today, *args: today.dequantize.detached(*args)
    ),
    "rope_(Tensor(a!) x, SymInt rotary_dim, SymInt start_pos, float freq_base, bool interleaved) -> ()": (
        lambda today, *args: today.rope_.detached(*args, None, None)
    ),
}
