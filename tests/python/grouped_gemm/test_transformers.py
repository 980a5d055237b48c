"""Experts of transformers' own classes, against their eager loops in float64."""

import copy
import importlib
from types import SimpleNamespace

import pytest
import torch
import transformers

from grouped_gemm.compat import transformers as compat
from tests.python.grouped_gemm.layers import assert_near, exact_layer, random_layer
from tests.support.gpu import requires_gpu

SIZES = {"hidden_size": 64, "intermediate_size": 32, "num_local_experts": 4}

# The model, its class of experts, its options, and whether the fused layer can compute it.
MODELS = {
    "plain": ("mixtral", "Mixtral", {}, True),
    "another activation": ("mixtral", "Mixtral", {"hidden_act": "gelu"}, False),
    "an odd width": ("mixtral", "Mixtral", {"intermediate_size": 12}, False),
    "biases and transposed weights": ("gpt_oss", "GptOss", {}, False),
}
each_model = pytest.mark.parametrize("model", MODELS)


def new_experts(model, device):
    compat.register()
    package, prefix, options, _ = MODELS[model]
    config = getattr(transformers, f"{prefix}Config")(**SIZES | options, experts_implementation=compat.NAME)
    source = importlib.import_module(f"transformers.models.{package}.modeling_{package}")
    experts = getattr(source, f"{prefix}Experts")(config).to(device, torch.bfloat16)
    for parameter in experts.parameters():
        torch.nn.init.normal_(parameter, std=0.15)
    return experts


def tokens_and_routing(device):
    probs, ids = torch.rand(300, 4).topk(2)
    return torch.randn(300, 64).to(device, torch.bfloat16), ids.to(device), probs.to(device, torch.bfloat16)


@each_model
def test_only_plain_swiglu_is_fused(model, monkeypatch):
    calls, moe = [], compat.moe
    monkeypatch.setattr(compat, "moe", lambda *arguments: calls.append(None) or moe(*arguments))
    y = new_experts(model, "meta")(*tokens_and_routing("meta"))
    assert (y.shape, y.dtype, bool(calls)) == ((300, 64), torch.bfloat16, MODELS[model][3])


@requires_gpu
@each_model
def test_results_and_gradients(model):
    experts = new_experts(model, "cuda")
    eager = copy.deepcopy(experts).double()
    eager.config._experts_implementation = "eager"
    x, ids, probs = tokens_and_routing("cuda")
    upstream = torch.randn_like(x)
    # transformers marks a pair of another rank with the number of experts. To the loop it is one without weight.
    is_remote = torch.rand_like(probs) < 0.2

    def run(module, dtype, ids, weights):
        leaves = [x.to(dtype, copy=True).requires_grad_(), probs.to(dtype, copy=True).requires_grad_()]
        y = module(leaves[0], ids, leaves[1] * weights)
        return y, *torch.autograd.grad(y, [*leaves, *module.parameters()], upstream.to(dtype))

    ours, exact = run(experts, x.dtype, ids.masked_fill(is_remote, 4), 1), run(eager, torch.float64, ids, ~is_remote)
    for got, expected in zip(ours, exact, strict=True):
        assert_near(got, expected, 0.03)


def fp8_experts(layer, **options):
    from transformers.integrations.finegrained_fp8 import ALL_FP8_EXPERTS_FUNCTIONS, FP8Experts
    from transformers.integrations.moe import use_experts_implementation

    compat.register()
    config = SimpleNamespace(hidden_size=256, intermediate_size=128, num_local_experts=4, hidden_act="silu")
    config._experts_implementation = compat.NAME
    subclass = type("Experts", (FP8Experts,), {})
    experts = use_experts_implementation(subclass, experts_interface=ALL_FP8_EXPERTS_FUNCTIONS)(config, **options)
    for name, ours in ("gate_up_proj", "up"), ("down_proj", "down"):
        setattr(experts, name, torch.nn.Parameter(layer[f"w_{ours}"]))
        setattr(experts, f"{name}_scale_inv", torch.nn.Parameter(layer[f"{ours}_scales"]))
    return experts


@requires_gpu
def test_fp8_experts():
    layer = random_layer(50, 4, 2, 256, 128, fp8=True)
    y = fp8_experts(layer, block_size=(128, 128))(layer["x"], layer["ids"], layer["probs"])
    assert_near(y, exact_layer(**layer), 0.07)


def test_fp8_experts_with_other_blocks_are_refused():
    layer = random_layer(5, 4, 2, 256, 128, fp8=True, device="cpu")
    with pytest.raises(ValueError, match=r"blocks of \(128, 128\)"):
        fp8_experts(layer, block_size=(64, 64))(layer["x"], layer["ids"], layer["probs"])
