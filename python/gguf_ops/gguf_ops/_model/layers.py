"""The modules, beside those of ``gguf_ops.nn``, that take the place of transformers' own."""

import torch
from torch import Tensor

from .._layers import rmsnorm
from .._products import linear_experts
from ..nn import _Packed


class RMSNorm(torch.nn.Module):
    """One call where transformers makes seven, which counts when tokens come one at a time."""

    def __init__(self, weight: Tensor, eps: float) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(weight)
        self.variance_epsilon = eps

    def forward(self, x: Tensor) -> Tensor:
        return rmsnorm(x, self.weight, self.variance_epsilon)


class ExpertsLinear(_Packed):
    def __init__(self, data: Tensor, qtype: int) -> None:
        super().__init__(data, qtype, ndim=3)

    def forward(self, x: Tensor, ids: Tensor) -> Tensor:
        return linear_experts(x, self.weight, self.qtype, ids)


class Experts(torch.nn.Module):
    """SwiGLU experts. The gate and up matrices stay apart, since a file may give them different types."""

    def __init__(self, gate: ExpertsLinear, up: ExpertsLinear, down: ExpertsLinear) -> None:
        super().__init__()
        self.gate_proj, self.up_proj, self.down_proj = gate, up, down

    def forward(self, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
        gate, up = self.gate_proj(hidden_states, top_k_index), self.up_proj(hidden_states, top_k_index)
        results: Tensor = self.down_proj(torch.nn.functional.silu(gate) * up, top_k_index)
        return (results * top_k_weights[..., None]).sum(1).to(hidden_states.dtype)
