"""One valid call of every public operator of the four wheels, for the rules that hold for them all."""

import dataclasses
from collections.abc import Callable

import pytest
import torch
from torch.utils._pytree import tree_leaves

import deep_select
import gguf_ops
import moe_ops
from grouped_gemm import backend, moe, ops
from tests.python.moe_ops import calls as moe_calls
from tests.python.moe_ops.helpers import normal
from tests.support.gpu import requires_gpu

BF16, FP8 = torch.bfloat16, torch.float8_e4m3fn
Q8_0 = 8


@dataclasses.dataclass(frozen=True)
class Call:
    name: str
    function: Callable
    make: Callable  # rows -> the arguments by name, on the CPU
    on_cpu: bool = False
    differentiable: tuple = ()
    written: tuple = ()
    waits: bool = False

    def arguments(self, device, rows=24):
        def move(value):
            if isinstance(value, list):
                return [move(item) for item in value]
            return value.to(device) if torch.is_tensor(value) else value

        return {name: move(value) for name, value in self.make(rows).items()}

    def results(self, given, function=None):
        """Make the call, and list the tensors that it returned or wrote."""
        returned = (function or self.function)(**given)
        return [x for x in tree_leaves([returned, [given[name] for name in self.written]]) if torch.is_tensor(x)]


def ints(rows, *shape, below):
    count = rows * torch.Size(shape).numel()
    return (torch.arange(count, dtype=torch.int32) * 7 % below).view(rows, *shape)


def far_apart(rows, width):
    """Rows whose order a small step does not change."""
    return (normal(rows, width).argsort() - width / 2) / 8


def packed(*shape):
    return gguf_ops.quantize(normal(*shape) / 8, Q8_0)


def product(rows, **more):
    sizes = torch.tensor([rows // 3, rows - rows // 3])
    return {"a": normal(rows, 64, dtype=BF16), "b": normal(2, 64, 32, dtype=BF16), "batch_sizes": sizes, **more}


def fp8_product(rows):
    a = {"a": normal(rows, 128).to(FP8), "a_scales": normal(rows, 1)}
    return product(rows, **a, b=normal(2, 256, 128).to(FP8), b_scales=normal(2, 2, 1))


def fp8_weight_gradient(rows, **more):
    """Tokens come in whole blocks here, so the rows count the blocks."""
    a = {"a": [normal(128, 128 * rows).to(FP8)], "a_scales": [normal(rows, 128)]}
    return a | {"b": [normal(256, 128 * rows).to(FP8)], "b_scales": [normal(rows, 256)], **more}


def expert_layer(rows, dtype=BF16, **more):
    tokens = {"x": normal(rows, 128, dtype=BF16), "ids": ints(rows, 2, below=3), "probs": normal(rows, 2)}
    weights = {"w_up": normal(3, 256, 128), "w_down": normal(3, 128, 128)}
    return tokens | {name: (values / 8).to(dtype) for name, values in weights.items()} | more


def moe_call(name):
    differentiable = {
        "filter_scores": ("probs",),
        "fused_apply_rotary_pos_emb_vision": ("x",),
        "fused_swiglu_scale": ("x", "scale"),
    }
    return Call(
        f"moe_ops.{name}",
        getattr(moe_ops, name),
        lambda rows: moe_calls.arguments(name, "cpu", tokens=rows),
        on_cpu=name in moe_calls.ON_CPU_TOO,
        differentiable=differentiable.get(name, ()),
        written=("outs", "scales") if "split" in name else ("acc",) if "unique_add" in name else (),
        waits=name in moe_calls.WAIT_FOR_THE_GPU,
    )


def sampler_call(function, **more):
    def make(rows):
        settings = {"temperature": torch.full((rows,), 0.8), "top_k": ints(rows, below=9), "top_p": 0.9}
        return {"logits": far_apart(rows, 40), **settings, **more}

    return Call(f"deep_select.{function.__name__}", function, make, on_cpu=True)


CALLS = [
    sampler_call(deep_select.sample, seed=3, logprobs=2),
    sampler_call(deep_select.filter_logits),
    Call(
        "deep_select.topk",
        deep_select.topk,
        lambda rows: {
            "input": far_apart(rows, 40),
            "topk": 3,
            "sorted": True,
            "begin": ints(rows, below=5),
            "end": 40 - ints(rows, below=6),
            "output_idx_offset": ints(rows, below=9),
            "value_oob_fill_value": 0.0,
            "page_table": ints(rows, 5, below=11),
            "page_size": 8,
        },
        on_cpu=True,
        differentiable=("input",),
    ),
    Call(
        "deep_select.topk[output_idx]",
        deep_select.topk,
        lambda rows: {"input": far_apart(rows, 40), "topk": 3, "sorted": True, "output_idx": ints(rows, 3, below=2)},
        on_cpu=True,
        differentiable=("input",),
        written=("output_idx",),
    ),
    Call(
        "gguf_ops.dequantize",
        gguf_ops.dequantize,
        lambda rows: {"data": packed(rows, 64), "qtype": Q8_0, "dtype": BF16},
        on_cpu=True,
    ),
    Call(
        "gguf_ops.dequantize[out]",
        gguf_ops.dequantize,
        lambda rows: {"data": packed(rows, 64), "qtype": Q8_0, "dtype": BF16, "out": normal(rows, 64, dtype=BF16)},
        on_cpu=True,
        written=("out",),
    ),
    Call(
        "gguf_ops.embed",
        gguf_ops.embed,
        lambda rows: {"ids": ints(rows, below=5), "data": packed(5, 64), "qtype": Q8_0},
        on_cpu=True,
    ),
    Call(
        "gguf_ops.linear",
        gguf_ops.linear,
        lambda rows: {"x": normal(rows, 64), "data": packed(6, 64), "qtype": Q8_0, "bias": normal(6)},
        on_cpu=True,
        differentiable=("x", "bias"),
    ),
    Call(
        "gguf_ops.linear_experts",
        gguf_ops.linear_experts,
        lambda rows: {"x": normal(rows, 64), "data": packed(3, 6, 64), "qtype": Q8_0, "ids": ints(rows, 2, below=4)},
        on_cpu=True,
        differentiable=("x",),
    ),
    Call("gguf_ops.quantize", gguf_ops.quantize, lambda rows: {"x": normal(rows, 64), "qtype": Q8_0}, on_cpu=True),
    Call(
        "gguf_ops.rmsnorm",
        gguf_ops.rmsnorm,
        lambda rows: {"x": normal(rows, 64), "weight": normal(64), "eps": 1.0},
        on_cpu=True,
        differentiable=("x", "weight"),
    ),
    Call(
        "gguf_ops.rope_",
        gguf_ops.rope_,
        lambda rows: {
            "x": normal(2, rows, 3, 16),
            "rotary_dim": 8,
            "start_pos": 5,
            "freq_base": 100.0,
            "interleaved": True,
            "positions": ints(2, rows, below=9),
            "inv_freq": normal(4),
        },
        on_cpu=True,
        written=("x",),
    ),
    Call("grouped_gemm.ops.gmm", ops.gmm, lambda rows: product(rows, trans_b=False), differentiable=("a", "b")),
    Call("grouped_gemm.backend.gmm", backend.gmm, lambda rows: product(rows, trans_a=False)),
    Call(
        "grouped_gemm.backend.gmm[c]",
        backend.gmm,
        lambda rows: product(rows, c=normal(rows, 32, dtype=BF16)),
        written=("c",),
    ),
    Call("grouped_gemm.ops.gmm_fp8", ops.gmm_fp8, fp8_product),
    Call("grouped_gemm.ops.gmm_fp8_wgrad", ops.gmm_fp8_wgrad, fp8_weight_gradient),
    Call(
        "grouped_gemm.ops.gmm_fp8_wgrad[out]",
        ops.gmm_fp8_wgrad,
        lambda rows: fp8_weight_gradient(rows, out=normal(1, 128, 256), accumulate=True),
        written=("out",),
    ),
    Call("grouped_gemm.moe", moe, expert_layer, differentiable=("x", "probs", "w_up", "w_down")),
    Call(
        "grouped_gemm.moe[fp8]",
        moe,
        lambda rows: expert_layer(rows, FP8, up_scales=normal(3, 2, 1), down_scales=normal(3, 1, 1)),
        differentiable=("x", "probs"),
    ),
    Call(
        "grouped_gemm.ops.permute",
        ops.permute,
        lambda rows: {"input_act": normal(rows, 16), "indices": ints(rows, 2, below=4), "num_out_tokens": 0},
        differentiable=("input_act",),
    ),
    Call(
        "grouped_gemm.ops.unpermute",
        ops.unpermute,
        lambda rows: {
            "input_act": normal(2 * rows, 16),
            "row_id_map": normal(2 * rows).argsort().int(),
            "probs": normal(rows, 2),
        },
        differentiable=("input_act", "probs"),
    ),
    Call(
        "grouped_gemm.backend.sinkhorn",
        backend.sinkhorn,
        lambda rows: {"cost": normal(rows, 4), "tol": 1.0, "max_iters": 9},
        written=("cost",),
    ),
    *map(moe_call, moe_calls.OPERATORS),
]

CPU_ONLY = ["gguf_ops.quantize"]

each_call = pytest.mark.parametrize("call", CALLS, ids=lambda call: call.name)


def wherever_it_runs(wanted=lambda call: True):
    """Parametrizes over `call` and `device`."""
    calls = list(filter(wanted, CALLS))
    on_cpu = [pytest.param(call, "cpu", id=f"{call.name}-cpu") for call in calls if call.on_cpu]
    on_gpu = [
        pytest.param(call, "cuda", id=f"{call.name}-cuda", marks=requires_gpu)
        for call in calls
        if call.name not in CPU_ONLY
    ]
    return pytest.mark.parametrize(("call", "device"), on_cpu + on_gpu)


def with_each_tensor(call, device, change):
    """Yield a name and fresh arguments, in which one tensor, or the last of a list, has gone through `change`."""
    for name, value in call.arguments(device).items():
        given = call.arguments(device)
        if torch.is_tensor(value):
            yield name, given | {name: change(given[name])}
        elif isinstance(value, list) and torch.is_tensor(value[-1]):
            yield name, given | {name: [*given[name][:-1], change(given[name][-1])]}
