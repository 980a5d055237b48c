"""A file's metadata as a transformers configuration."""

from typing import Any

from transformers import AutoConfig

from .file import ModelFile

# transformers' name for each architecture.
_MODEL_TYPES = {"llama": "llama", "qwen2": "qwen2", "qwen3": "qwen3", "qwen3moe": "qwen3_moe"}


def _rope_parameters(file: ModelFile) -> dict[str, Any]:
    parameters = {"rope_type": "default", "rope_theta": file.positive("rope.freq_base", float, 10_000)}
    # Older files have one number for linear scaling, and no kind.
    factor = file.setting("rope.scaling.factor", file.setting("rope.scale_linear"))
    kind = file.setting("rope.scaling.type", "linear")
    if kind not in ("none", "linear", "yarn"):
        raise file.error(f"scales its rotary embedding by {kind!r}; load_model knows linear and yarn")
    if kind == "none" or not factor:
        return parameters
    parameters |= {"rope_type": kind, "factor": file.positive("rope.scaling.factor", float, factor)}
    if kind == "yarn":
        parameters |= {
            "original_max_position_embeddings": file.positive(
                "rope.scaling.original_context_length", int, file.setting("context_length")
            ),
            "beta_fast": file.positive("rope.scaling.yarn_beta_fast", float, 32),
            "beta_slow": file.positive("rope.scaling.yarn_beta_slow", float, 1),
        }
    return parameters


def _special_tokens(file: ModelFile) -> dict[str, Any]:
    def token(name: str) -> Any:
        key = f"tokenizer.ggml.{name}_token_id"
        if not isinstance(value := file.metadata.get(key), int | None):
            raise file.error(f"must have an int as {key}, got {repr(value)[:100]}")
        return value

    # A chat model may end its turn or its message with tokens of their own.
    ends = list(dict.fromkeys(token(name) for name in ("eos", "eot", "eom") if token(name) is not None))
    return {"bos_token_id": token("bos"), "eos_token_id": ends[0] if len(ends) == 1 else ends or None}


def read_config(file: ModelFile) -> Any:
    """Raises a ValueError for a model that transformers' classes would not compute as llama.cpp does."""
    if file.architecture not in _MODEL_TYPES:
        raise file.error(f"has the architecture {file.architecture!r}; load_model knows {', '.join(_MODEL_TYPES)}")
    if "token_embd.weight" not in file.tensors:
        raise file.error("lacks the tensor token_embd.weight")
    width, heads = file.positive("embedding_length", int), file.positive("attention.head_count", int)
    head_width, layers = file.positive("attention.key_length", int, width // heads), file.positive("block_count", int)
    for name in ("attention.value_length", "rope.dimension_count"):
        if file.setting(name, head_width) != head_width:
            raise file.error(f"has heads of {head_width} elements, but a {name} of {file.setting(name)}")
    key_heads = file.positive("attention.head_count_kv", int, heads)
    if heads % key_heads:
        raise file.error(f"has {heads} attention heads, which are no multiple of its head_count_kv of {key_heads}")
    if head_width % 2:
        raise file.error(f"has heads of {head_width} elements, but a rotary embedding needs an even number")
    if f"blk.{layers - 1}.attn_norm.weight" not in file.tensors:
        raise file.error(f"has a block_count of {layers}, but lacks the tensor blk.{layers - 1}.attn_norm.weight")

    settings = {
        "vocab_size": file.tensors["token_embd.weight"].shape[0],
        "hidden_size": width,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": key_heads,
        "head_dim": head_width,
        "max_position_embeddings": file.positive("context_length", int),
        "rms_norm_eps": file.positive("attention.layer_norm_rms_epsilon", float),
        "rope_parameters": _rope_parameters(file),
        "tie_word_embeddings": "output.weight" not in file.tensors,
    }
    if file.architecture == "qwen3moe":
        experts, choices = file.positive("expert_count", int), file.positive("expert_used_count", int)
        if choices > experts:
            raise file.error(f"has an expert_used_count of {choices}, but only {experts} experts")
        settings |= {
            "num_experts": experts,
            "num_experts_per_tok": choices,
            "moe_intermediate_size": file.positive("expert_feed_forward_length", int),
            "norm_topk_prob": True,
        }
    elif file.setting("expert_count"):
        raise file.error(f"is a {file.architecture} model with experts; of those, load_model knows only qwen3moe")
    else:
        settings["intermediate_size"] = file.positive("feed_forward_length", int)
    return AutoConfig.for_model(_MODEL_TYPES[file.architecture], **settings, **_special_tokens(file))
