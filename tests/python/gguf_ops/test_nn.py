import copy
import io

import pytest
import torch

from gguf_ops import embed, linear, nn
from tests.python.gguf_ops.oracle import Type, randn, random_matrix
from tests.support.gpu import on_both_devices


def model_of(qtype, width=256):
    """Its two matrices are tied."""
    table = nn.Embedding(random_matrix(qtype, 10, width)[0], qtype)
    return torch.nn.Sequential(table, nn.Linear(table.weight, qtype, randn(10)))


@on_both_devices
def test_conversion_leaves_the_bytes_alone_and_tied(device):
    model, ids = model_of(Type.Q4_K), torch.tensor([3, 9], device=device)
    data = model[0].weight.clone().to(device)
    model.to(device, torch.bfloat16)
    assert model[0].weight is model[1].weight
    assert torch.equal(model[0].weight, data)
    assert torch.equal(model(ids), linear(embed(ids, data, 12, torch.bfloat16), data, 12, model[1].bias))
    assert model[1].bias.dtype == torch.bfloat16
    assert (model[1].in_features, model[1].out_features, model[0].embedding_dim) == (256, 10, 256)
    assert "[10, 256], qtype=Q4_K" in repr(model)


@pytest.mark.parametrize("other", [Type.Q4_K, Type.Q4_0, Type.Q8_0])  # Q4_0 has as many bytes as Q4_K
@pytest.mark.parametrize("assign", [False, True])
def test_a_state_dict_brings_its_type(other, assign):
    source, target, file = model_of(Type.Q4_K), model_of(other), io.BytesIO()
    torch.save(source.state_dict(), file)
    file.seek(0)
    target.load_state_dict(torch.load(file, weights_only=True), assign=assign)
    assert target[0].qtype == target[1].qtype == Type.Q4_K
    assert torch.equal(target(torch.arange(10)), source(torch.arange(10)))
    assert torch.equal(copy.deepcopy(target)[1].dequantize(), source[0].dequantize())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"0._extra_state": None}, "must come with a 0._extra_state"),
        ({"0._extra_state": torch.tensor([2, 12])}, r"_extra_state of \[1, qtype\]"),
        ({"0._extra_state": torch.tensor([1, 8])}, r"must be uint8 \[10, 272\]"),
        ({"0.weight": torch.zeros(10, 144)}, "must be uint8"),
    ],
)
def test_a_wrong_state_dict_changes_nothing(changes, message):
    model = model_of(Type.Q6_K)
    before = model[0].dequantize()
    with pytest.raises(ValueError, match=message):
        model.load_state_dict(model_of(Type.Q4_K).state_dict() | changes)
    assert torch.equal(model[0].dequantize(), before)


def test_wrong_arguments():
    data = torch.zeros(4, 18, dtype=torch.uint8)
    with pytest.raises(TypeError, match=r"data must be a uint8 tensor, got torch\.float32"):
        nn.Linear(data.float(), Type.Q4_0)
    with pytest.raises(ValueError, match="whole Q8_0 blocks of 34 bytes"):
        nn.Embedding(data, Type.Q8_0)
    with pytest.raises(ValueError, match=r"bias must have shape \[4\]"):
        nn.Linear(data, Type.Q4_0, torch.zeros(3))
    with pytest.raises(ValueError, match="can be decoded, got 99"):
        nn.Linear(data, 99)
    for bias, found in (([0.0] * 4, "list"), (torch.zeros(4, dtype=torch.float64), "torch.float64")):
        with pytest.raises(TypeError, match=f"bias must be float32, bfloat16 or float16, got {found}"):
            nn.Linear(data, Type.Q4_0, bias)
    with pytest.raises(ValueError, match="bias must be on cpu, as data is, got meta"):
        nn.Linear(data, Type.Q4_0, torch.zeros(4, device="meta"))
    with pytest.raises(TypeError, match=r"dtype must be float32, bfloat16 or float16, got torch\.int32"):
        nn.Embedding(data, Type.Q4_0, torch.int32)
