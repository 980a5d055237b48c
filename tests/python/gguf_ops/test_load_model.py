import re
import runpy
import struct
import sys
from pathlib import Path

import gguf
import numpy as np
import pytest
import torch

from gguf_ops import load_model
from tests.python.gguf_ops.tiny_models import ARCHITECTURES, tiny_model, write_gguf
from tests.support.gpu import on_both_devices

IDS = torch.arange(80).view(2, 40) * 7 % 90 + 2


def assert_same_logits(model, reference, limit=1e-4):
    actual, expected = model(IDS.to(model.device)).logits.cpu(), reference(IDS).logits
    assert (actual - expected).norm() < limit * expected.norm()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tiny.gguf"


@on_both_devices
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("tied", [False, True])
def test_equals_the_model_on_decoded_weights(path, device, architecture, tied):
    reference = tiny_model(architecture, tie_word_embeddings=tied, attention_bias=tied)
    model = load_model(write_gguf(path, reference, architecture), dtype=torch.float32, device=device)
    assert type(model) is type(reference)
    assert sum(tensor.nbytes for tensor in [*model.parameters(), *model.buffers()]) < path.stat().st_size
    assert_same_logits(model, reference)
    options = {"max_new_tokens": 5, "do_sample": False, "pad_token_id": 1}
    assert torch.equal(model.generate(IDS.to(device), **options).cpu(), reference.generate(IDS, **options))


@on_both_devices
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_precision(path, device, dtype):
    reference = tiny_model("qwen3")
    model = load_model(write_gguf(path, reference, "qwen3"), dtype=dtype, device=device)
    assert model.dtype == model(IDS.to(device)).logits.dtype == dtype
    assert_same_logits(model, reference, limit=8 * torch.finfo(dtype).eps)


def test_llama_3_frequencies(path):
    rope = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 32}
    reference = tiny_model("llama", rope_parameters={"rope_type": "llama3", "rope_theta": 500.0} | rope)
    factors = (tiny_model("llama").model.rotary_emb.inv_freq / reference.model.rotary_emb.inv_freq).numpy()
    write_gguf(path, reference, "llama", lambda writer: writer.add_tensor("rope_freqs.weight", factors))
    assert_same_logits(load_model(path), reference)


@pytest.mark.parametrize("kind", ["linear", "yarn"])
def test_scaled_positions(path, kind):
    def scale(writer):
        writer.add_rope_scaling_type(gguf.RopeScalingType(kind))
        writer.add_rope_scaling_factor(4.0)
        writer.add_rope_scaling_orig_ctx_len(64)

    rope = {"rope_type": kind, "rope_theta": 500.0, "factor": 4.0, "original_max_position_embeddings": 64}
    reference = tiny_model("qwen2", rope_parameters=rope)
    assert_same_logits(load_model(write_gguf(path, reference, "qwen2", scale)), reference)


def test_a_split_file_from_any_part(path, capsys):
    reference = tiny_model("llama")
    write_gguf(path, reference, "llama", split_max_tensors=8)
    first, second, third = sorted(path.parent.iterdir())
    assert_same_logits(load_model(first), reference)
    assert "Loading" not in capsys.readouterr().err
    assert_same_logits(load_model(str(third), progress=True), reference)
    assert "100%" in capsys.readouterr().err
    second.unlink()
    with pytest.raises(FileNotFoundError, match=f"part 2 of the 3 parts .* {re.escape(str(second))}"):
        load_model(first)
    with pytest.raises(ValueError, match="is one of 3 parts"):
        load_model(first.rename(path))


def set_key(key, value):
    return lambda writer: writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (set_key("general.architecture", "mamba"), "the architecture 'mamba'; load_model knows llama, qwen2"),
        (set_key("llama.expert_count", 8), "is a llama model with experts"),
        (set_key("llama.block_count", 2**30), "has a block_count of 1073741824"),
        (set_key("llama.block_count", 1), "does not use, such as blk.1."),
        (set_key("llama.attention.head_count", 0), "positive int as llama.attention.head_count, got 0"),
        (set_key("llama.attention.head_count_kv", 3), "no multiple of its head_count_kv of 3"),
        (set_key("llama.attention.key_length", 15), "heads of 15 elements, but a rotary embedding needs an even"),
        (set_key("tokenizer.ggml.eos_token_id", "end"), "an int as tokenizer.ggml.eos_token_id, got 'end'"),
        (set_key("llama.feed_forward_length", 128), "ffn_gate.weight in the shape [96, 64], but its metadata imply"),
        (set_key("llama.rope.dimension_count", 8), "but a rope.dimension_count of 8"),
        (set_key("llama.rope.scaling.type", "longrope"), "scales its rotary embedding by 'longrope'"),
        (lambda writer: writer.kv_data[0].pop("llama.context_length"), "llama.context_length, got none"),
        (lambda writer: writer.tensors[0].pop("blk.1.ffn_up.weight"), "lacks the tensor blk.1.ffn_up.weight"),
        (lambda writer: writer.add_tensor("steps", np.zeros(4, np.int32)), "holds steps in the GGML type 26"),
    ],
)
def test_a_model_that_cannot_be_run_is_refused(path, edit, message):
    write_gguf(path, tiny_model("llama"), "llama", edit)
    with pytest.raises(ValueError, match=re.escape(message)):
        load_model(path)


def test_more_choices_than_experts_are_refused(path):
    write_gguf(path, tiny_model("qwen3moe"), "qwen3moe", set_key("qwen3moe.expert_used_count", 5))
    with pytest.raises(ValueError, match="expert_used_count of 5, but only 4 experts"):
        load_model(path)


def test_a_damaged_file_is_refused(path):
    whole = write_gguf(path, tiny_model("llama"), "llama").read_bytes()
    cases = [
        (b"", "is not a GGUF file"),
        (b"PK" + whole[2:], "is not a GGUF file"),
        (whole[:4] + struct.pack(">I", 3) + whole[8:], "must be a little-endian GGUF file"),
        (whole[:8] + struct.pack("<Q", 2**60) + whole[16:], "cut short or damaged"),
        (whole[:24] + struct.pack("<Q", 2**60) + whole[32:], "cut short or damaged"),
        (whole[:-64], "is cut short: output.weight ends at byte"),
        *((whole[:size], "cut short") for size in range(4, 4000, 53)),
    ]
    for content, message in cases:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            load_model(path)


def run_example(name, *arguments, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(Path(__file__).parents[3] / "examples" / name, run_name="__main__")
    return capsys.readouterr()


@on_both_devices
def test_the_example_generates_what_the_dense_model_does(path, device, monkeypatch, capsys):
    reference = tiny_model("qwen2")
    write_gguf(path, reference, "qwen2")
    arguments = [path, "Hi", "--tokens", 6, "--device", device, "--dtype", "float32"]
    printed = run_example("generate_gguf.py", *arguments, monkeypatch=monkeypatch, capsys=capsys)
    tokens = reference.generate(torch.tensor([[ord("H") - 31, ord("i") - 31]]), max_new_tokens=6, do_sample=False)
    assert printed.out.strip() == "".join(chr(token + 31) for token in tokens[0, 2:])
    assert "Loading tiny.gguf" in printed.err


@on_both_devices
@pytest.mark.parametrize("architecture", ["llama", "qwen3moe"])
def test_the_example_lowers_the_loss_with_lora(path, device, architecture, monkeypatch, capsys):
    write_gguf(path, tiny_model(architecture), architecture)
    arguments = [path, "--steps", 6, "--device", device]
    lines = run_example("finetune_gguf.py", *arguments, monkeypatch=monkeypatch, capsys=capsys).out.splitlines()
    losses = [float(line.split()[-1]) for line in lines]
    assert len(losses) == 6
    assert losses[-1] < losses[0] - 0.1
