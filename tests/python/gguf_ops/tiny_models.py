"""Tiny transformers models with random weights, and GGUF files of them, written with the `gguf` package."""

import gguf
import torch
from gguf import GGMLQuantizationType as Type
from transformers import AutoConfig, AutoModelForCausalLM

ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
    "qwen3moe": gguf.MODEL_ARCH.QWEN3MOE,
}

# The matrices take these types in turn.
_MATRIX_TYPES = [Type.Q8_0, Type.Q4_0, Type.Q5_1, Type.F16, Type.MXFP4]

# Each printable ASCII character is a token, and so is the space, as byte-level tokenizers spell it.
_TOKENS = ["<s>", "</s>", *map(chr, range(33, 126)), "Ġ", "Ġa", "Ġb"]


def tiny_model(architecture, **settings):
    settings = {
        "vocab_size": len(_TOKENS),
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 32 if architecture.startswith("qwen3") else 16,
        "max_position_embeddings": 256,
        "rms_norm_eps": 1e-3,
        "rope_parameters": {"rope_type": "default", "rope_theta": 500.0},
        "bos_token_id": 0,
        "eos_token_id": 1,
    } | settings
    if architecture == "qwen3moe":
        settings |= {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32, "norm_topk_prob": True}
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture.replace("moe", "_moe"), **settings))
    for name, parameter in model.named_parameters():
        torch.nn.init.normal_(parameter, mean="norm" in name, std=0.15)
    return model.eval().requires_grad_(False)


def _named_tensors(model, architecture):
    """Views of the parameters under the file's names, in the file's order of rows."""
    config = model.config
    names = gguf.get_tensor_name_map(ARCHITECTURES[architecture], config.num_hidden_layers)
    for name, tensor in model.named_parameters():
        if name.endswith("experts.gate_up_proj"):
            for part, half in zip(("gate", "up"), tensor.chunk(2, 1), strict=True):
                yield f"blk.{name.split('.')[2]}.ffn_{part}_exps.weight", half, ...
        elif name.endswith("experts.down_proj"):
            yield f"blk.{name.split('.')[2]}.ffn_down_exps.weight", tensor, ...
        else:
            order, width = ..., config.head_dim
            if architecture == "llama" and ("q_proj" in name or "k_proj" in name):
                order = [row // width * width + row % 2 * width // 2 + row % width // 2 for row in range(len(tensor))]
            yield names.get_name(name, (".weight", ".bias")), tensor, order


def _write_metadata(writer, config):
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(config.head_dim)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    if config.model_type == "qwen3_moe":
        writer.add_expert_count(config.num_experts)
        writer.add_expert_used_count(config.num_experts_per_tok)
        writer.add_expert_feed_forward_length(config.moe_intermediate_size)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(_TOKENS)
    writer.add_token_types([gguf.TokenType.CONTROL] * 2 + [gguf.TokenType.NORMAL] * (len(_TOKENS) - 2))
    writer.add_token_merges(["Ġ a", "Ġ b"])  # transformers 5.17 misreads a list of one
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)


def write_gguf(path, model, architecture, edit=lambda writer: None, **options):
    """Write the model, and round its weights to what the file holds. ``edit`` may change the file first."""
    writer = gguf.GGUFWriter(path, architecture, **options)
    _write_metadata(writer, model.config)
    for index, (name, tensor, order) in enumerate(_named_tensors(model, architecture)):
        qtype = Type.F32 if tensor.ndim == 1 or "gate_inp" in name else _MATRIX_TYPES[index % len(_MATRIX_TYPES)]
        packed = gguf.quants.quantize(tensor[order].contiguous().numpy().copy(), qtype)
        tensor[order] = torch.from_numpy(gguf.quants.dequantize(packed, qtype))
        writer.add_tensor(name, packed, raw_dtype=qtype)
    edit(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
