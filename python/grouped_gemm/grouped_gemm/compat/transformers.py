"""Runs the experts of transformers' mixture-of-experts models.

Call :func:`register`, and then load a model with ``experts_implementation="grouped_gemm"``.
"""

from typing import Any

import torch
from torch import Tensor

from .. import moe, ops

__all__ = ["NAME", "experts_forward", "fp8_experts_forward", "register"]

NAME = "grouped_gemm"

# moe needs rows of whole 16-byte units.
_WIDTH_STEP = 8
_FP8_BLOCK = (128, 128)

# transformers' one class of FP8 experts has these options in place of each model's own activation.
_FP8_GATE_OPTIONS = ("swiglu_alpha", "limit", "gate_softcap")


def register() -> None:
    """Make ``"grouped_gemm"`` a value of ``experts_implementation``, for 16-bit and for block-scaled FP8 models."""
    from transformers.integrations import finegrained_fp8
    from transformers.integrations.moe import ALL_EXPERTS_FUNCTIONS

    ALL_EXPERTS_FUNCTIONS.register(NAME, experts_forward)
    if hasattr(finegrained_fp8, "ALL_FP8_EXPERTS_FUNCTIONS"):
        finegrained_fp8.ALL_FP8_EXPERTS_FUNCTIONS.register(NAME, fp8_experts_forward)


def experts_forward(module: Any, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
    """Compute a module of 16-bit experts: with :func:`grouped_gemm.moe` if it is plain SwiGLU, or else step by step."""
    from transformers.integrations.moe import _default_apply_gate

    is_plain = (
        _has_swiglu_layout(module)
        and type(module)._apply_gate is _default_apply_gate
        and all(size % _WIDTH_STEP == 0 for size in module.down_proj.shape[1:])
    )
    if is_plain:
        result = moe(hidden_states, top_k_index, top_k_weights, module.gate_up_proj, module.down_proj)
    else:
        result = _step_by_step(module, hidden_states, top_k_index, top_k_weights)
    # Under autocast the products have a narrower type than the model.
    return result.to(hidden_states.dtype)


def fp8_experts_forward(module: Any, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
    """Compute a module of FP8 experts. Its weights get no gradient."""
    if not (
        _has_swiglu_layout(module)
        and all(getattr(module, option, None) is None for option in _FP8_GATE_OPTIONS)
        and tuple(module.block_size or ()) == _FP8_BLOCK
        and module.down_proj.dtype == torch.float8_e4m3fn
    ):
        raise ValueError(
            f'experts_implementation="{NAME}" takes FP8 experts only with plain SwiGLU, e4m3 weights and blocks of '
            f"{_FP8_BLOCK}, got {module.act_fn}, {module.down_proj.dtype} and {module.block_size}, or a clamped gate"
        )
    result = moe(
        hidden_states,
        top_k_index,
        top_k_weights,
        module.gate_up_proj.detach(),
        module.down_proj.detach(),
        up_scales=module.gate_up_proj_scale_inv.detach().float(),
        down_scales=module.down_proj_scale_inv.detach().float(),
    )
    return result.to(hidden_states.dtype)


def _has_swiglu_layout(module: Any) -> bool:
    """Whether the weights lie as ``moe`` takes them, with SiLU for an activation and nothing else around them."""
    from transformers.activations import ACT2CLS

    activation = getattr(module, "act_fn", None)
    return (
        (type(activation) in (torch.nn.SiLU, ACT2CLS["silu"]) or activation is torch.nn.functional.silu)
        and getattr(module, "has_gate", True)
        and getattr(module, "is_concatenated", True)
        and not (module.has_bias or module.is_transposed or getattr(module, "has_post_expert_norm", False))
        and "_apply_gate" not in vars(module)
    )


def _step_by_step(module: Any, x: Tensor, ids: Tensor, probs: Tensor) -> Tensor:
    experts = len(module.down_proj)
    # A pair of another rank sorts last, where it belongs to no group, and has no weight.
    is_local = (ids >= 0) & (ids < experts)
    keys = ids.where(is_local, experts).int().contiguous()
    counts = keys.new_zeros(experts + 1).index_add_(0, keys.flatten(), torch.ones_like(keys).flatten())[:experts]
    expert_of_row = keys.flatten().sort().values.clamp(max=experts - 1).long()

    def linear(rows: Tensor, name: str) -> Tensor:
        product = ops.gmm(rows.contiguous(), getattr(module, name), counts, trans_b=not module.is_transposed)
        return product + getattr(module, f"{name}_bias")[expert_of_row] if module.has_bias else product

    rows, row_id_map = ops.permute(x.contiguous(), keys)
    if getattr(module, "has_gate", True):
        rows = module._apply_gate(linear(rows, "gate_up_proj"))
    else:
        rows = module.act_fn(linear(rows, "up_proj"))
    rows = linear(rows, "down_proj")
    if getattr(module, "has_post_expert_norm", False):
        rows = module._apply_post_expert_norm(rows, expert_of_row)
    return ops.unpermute(rows.contiguous(), row_id_map, probs.where(is_local, 0).contiguous())
