"""Makes a transformers model without memory, and puts the file's tensors in the places of its modules."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm
from transformers import AutoModelForCausalLM

from .. import nn
from .._blocks import dequantize
from .config import read_config
from .file import ModelFile
from .layers import Experts, ExpertsLinear, RMSNorm

# A layer's modules by their names in transformers, and what the file calls them. An architecture has some of each.
_NORMS = {
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.q_norm": "attn_q_norm",
    "self_attn.k_norm": "attn_k_norm",
}
_MATRICES = {
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


def _in_halves(rows: Tensor, head_width: int) -> Tensor:
    """A llama file has the two rows of a rotary pair side by side, and transformers has them half a head apart."""
    return rows.unflatten(0, (-1, head_width // 2, 2)).transpose(1, 2).flatten(0, 2)


class _Loader:
    """Hands out each tensor of the file as a module, once its shape has been checked."""

    def __init__(self, file: ModelFile, config: Any, dtype: torch.dtype, device: torch.device, bar: Any) -> None:
        self._file, self._config, self._dtype, self._device, self._bar = file, config, dtype, device, bar
        self.unused = set(file.tensors)

    def packed(self, name: str, shape: Sequence[int]) -> tuple[Tensor, int]:
        stored = self._file.tensors.get(name)
        if stored is None:
            raise self._file.error(f"lacks the tensor {name}")
        if stored.shape != tuple(shape):
            raise self._file.error(
                f"has {name} in the shape {list(stored.shape)}, but its metadata imply {list(shape)}"
            )
        data = self._file.read(name).to(self._device)
        self.unused.remove(name)
        self._bar.update(stored.size)
        return data, stored.qtype.id

    def floats(self, name: str, shape: Sequence[int], dtype: torch.dtype | None = None) -> Tensor:
        return dequantize(*self.packed(name, shape), dtype or self._dtype)

    def norm(self, name: str, old: Any) -> RMSNorm:
        return RMSNorm(self.floats(f"{name}.weight", old.weight.shape), self._config.rms_norm_eps)

    def linear(self, name: str, old: Any) -> nn.Linear:
        data, qtype = self.packed(f"{name}.weight", old.weight.shape)
        bias = self.floats(f"{name}.bias", [len(data)]) if f"{name}.bias" in self.unused else None
        if self._file.architecture == "llama" and name.endswith((".attn_q", ".attn_k")):
            data = _in_halves(data, self._config.head_dim)
            bias = None if bias is None else _in_halves(bias, self._config.head_dim)
        return nn.Linear(data, qtype, bias)

    def fill_experts(self, prefix: str, block: Any) -> None:
        config = self._config
        experts, inner, outer = config.num_experts, config.moe_intermediate_size, config.hidden_size
        block.gate.weight = torch.nn.Parameter(self.floats(f"{prefix}ffn_gate_inp.weight", [experts, outer]))
        shapes = {"gate": [experts, inner, outer], "up": [experts, inner, outer], "down": [experts, outer, inner]}
        block.experts = Experts(
            *(ExpertsLinear(*self.packed(f"{prefix}ffn_{part}_exps.weight", shape)) for part, shape in shapes.items())
        )

    def fill_layer(self, prefix: str, layer: Any) -> None:
        for place, old in list(layer.named_modules()):
            if place in _NORMS:
                layer.set_submodule(place, self.norm(prefix + _NORMS[place], old))
            elif place in _MATRICES:
                layer.set_submodule(place, self.linear(prefix + _MATRICES[place], old))
        if hasattr(layer.mlp, "experts"):
            self.fill_experts(prefix, layer.mlp)

    def rotary(self, old: Any) -> Any:
        rotary = type(old)(self._config).to(self._device)
        if "rope_freqs.weight" in self.unused:  # Llama 3 stretches its long wavelengths by these factors.
            factors = self.floats("rope_freqs.weight", rotary.inv_freq.shape, torch.float32)
            rotary.inv_freq, rotary.original_inv_freq = rotary.inv_freq / factors, rotary.inv_freq / factors
        rotary.attention_scaling *= self._file.positive("rope.scaling.attn_factor", float, 1)
        return rotary


def assemble(file: ModelFile, dtype: torch.dtype, device: torch.device, progress: bool) -> Any:
    config = read_config(file)
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config, dtype=dtype)
    body = model.model

    total = sum(tensor.size for tensor in file.tensors.values())
    with tqdm(desc=f"Loading {file.path.name}", total=total, unit="B", unit_scale=True, disable=not progress) as bar:
        loader = _Loader(file, config, dtype, device, bar)
        body.embed_tokens = nn.Embedding(*loader.packed("token_embd.weight", body.embed_tokens.weight.shape), dtype)
        for index, layer in enumerate(body.layers):
            loader.fill_layer(f"blk.{index}.", layer)
        body.norm, body.rotary_emb = loader.norm("output_norm", body.norm), loader.rotary(body.rotary_emb)
        if config.tie_word_embeddings:
            model.lm_head = nn.Linear(body.embed_tokens.weight, body.embed_tokens.qtype)
        else:
            model.lm_head = loader.linear("output", model.lm_head)

    if loader.unused:
        raise file.error(f"holds tensors that a {file.architecture} model does not use, such as {min(loader.unused)}")
    return model.eval().requires_grad_(False)
