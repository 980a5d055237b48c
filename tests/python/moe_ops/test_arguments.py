"""Operators check the device last, so that the other checks are seen on a machine without a GPU."""

import pytest
import torch

import moe_ops
from tests.python.moe_ops.calls import ON_CPU_TOO, OPERATORS, arguments, each_operator
from tests.python.moe_ops.helpers import misaligned
from tests.python.moe_ops.reference import FP8
from tests.support.gpu import requires_gpu
from tests.support.memory import guarded_allocations
from tests.support.process import check_script


def zeros(*shape, dtype=torch.bfloat16):
    return torch.zeros(shape, dtype=dtype)


def ints(*shape):
    return zeros(*shape, dtype=torch.int32)


def map_tensors(function, value):
    return [function(item) for item in value] if isinstance(value, list) else function(value)


def tensor_arguments(given):
    return [key for key, value in given.items() if torch.is_tensor(value[0] if isinstance(value, list) else value)]


def assert_refused(name, given, error, message):
    with guarded_allocations() as memory, pytest.raises(error, match=message):
        getattr(moe_ops, name)(**given)
    assert not memory.allocations


BAD_VALUES = {
    "fused_swiglu_scale": [
        ({"x": zeros(24, 7)}, r"x must have an even last dimension, got shape \[24, 7\]"),
        ({"x": zeros()}, "x must be at least 1-dimensional"),
        ({"x": zeros(1).expand(2**31, 2)}, "x may have at most 2147483647 rows"),
        ({"scale": zeros(23)}, "scale must have one element for each of the 24 rows"),
    ],
    "fused_swiglu_bwd": [({"g": zeros(24, 1024)}, r"g must have shape \[24, 512\]")],
    "fuse_weighted_swiglu_fp8_quant": [
        ({"x": zeros(23, 512)}, "UE8M0 scales, half a row of x must be a multiple of 512")
    ],
    "fuse_transpose_split_fp8_quant": [
        ({"tokens_per_expert": [100, 284]}, r"tokens_per_expert\[0\] must be a multiple of 128, got 100"),
        ({"tokens_per_expert": [128, 128]}, "must add up to the 384 rows of x, got 256"),
        ({"tokens_per_expert": [512, -128]}, "tokens_per_expert must be between 0 and"),
        ({"tokens_per_expert": [256, 128]}, r"outs\[0\] must have shape \[64, 256\]"),
        ({"scales": []}, "scales must have one item for each of the 2 experts, got 0"),
        ({"outs": [zeros(n, 64, dtype=FP8).T for n in (128, 256)]}, "outs must be contiguous"),
        ({"outs": [misaligned(zeros(64, n, dtype=FP8)) for n in (128, 256)]}, "outs must start at a multiple of 16"),
        ({"x": zeros(384, 64, dtype=FP8)}, "input_scales must be given if and only if"),
        ({"input_scales": torch.ones(384, 1)}, "input_scales must be given if and only if"),
        ({"x": zeros(384, 64, dtype=FP8), "input_scales": torch.ones(384)}, r"must have shape \[384, 1\]"),
    ],
    "fuse_stack_fp8_quant": [
        ({"X": []}, "X must hold at least one tensor"),
        ({"X": [zeros(100, 512)]}, "both sizes of X must be multiples of 128"),
        ({"X": [zeros(128, 512), zeros(256, 512)]}, r"X must have shape \[128, 512\]"),
        ({"X": [zeros(512, 128)]}, "the width of X must be a multiple of 512"),
    ],
    "fuse_stack_transpose_fp8_quant": [({"using_ue8m0_scale": True}, "the height of X must be a multiple of 512")],
    "tokens_unzip_stable": [
        ({"ids": ints(23, 2)}, "ids must have as many rows as X"),
        ({"Xscale": torch.ones(23, 4)}, "Xscale must have as many rows as X"),
        ({"probs": zeros(24, 3)}, r"probs must have shape \[24, 2\]"),
        ({"num_experts": 4}, "one item for each of the 4 experts, got 3"),
        ({"padding_multiplex": 0}, "padding_multiplex must be between 1 and"),
        ({"tokens_per_expert": [2**30] * 3}, "must add up to at most 2147483647 padded rows"),
    ],
    "tokens_unzip_gather": [
        ({"expert_id": 3}, "expert_id must be between 0 and 2, got 3"),
        ({"rowmap": ints(24, 4)}, "one item for each of the 4 experts"),
        ({"rowmap": ints(25, 3)}, "rowmap must have as many rows as x"),
    ],
    "tokens_unzip_slice": [
        ({"num_experts": 2}, r"rowmap must have shape \[24, 2\]"),
        ({"start_idx": -1}, "start_idx must be between 0"),
        ({"end_idx": 3}, "end_idx must be between 4"),
    ],
    "tokens_zip_unique_add": [
        ({"acc": zeros(30, 8)}, r"acc must have shape \[30, 512\]"),
        ({"acc": zeros(512, 30).T}, "acc must be contiguous"),
        ({"acc": zeros(30, 512).requires_grad_()}, "acc must not require grad"),
        (dict.fromkeys(["acc", "rows"], zeros(30, 512)), "acc must not overlap rows"),
        ({"idx": ints(25)}, "idx may have at most 24 elements"),
        ({"acc": zeros(0), "zipped_rows": -1}, "zipped_rows must be between 0"),
    ],
    "tokens_zip_unique_add_subbatch": [
        ({"acc": []}, "acc must hold at least one tensor"),
        ({"subbatch_rows": 14}, r"must have subbatch_rows \(14\) rows"),
        ({"subbatch_rows": 0}, "subbatch_rows must be between 1"),
    ],
    "tokens_zip_prob": [
        ({"probs": [zeros(8)]}, "probs must have one item for each of the 3 experts"),
        ({"ids": ints(23, 2)}, "ids must have as many rows as rowmap"),
    ],
    "tokens_zip_prob_seq_subbatch": [({"probs": [zeros(10), zeros(11)]}, r"must have subbatch_rows \(10\) rows")],
    "merge_subbatch_cast": [({"x": [zeros(2, 3), zeros(2, 4)]}, "may differ only in their first dimension")],
    "router_metadata": [({"K": 3}, r"K must be the width of ids \(2\), got 3")],
    "count_cumsum": [({"E": -1}, "E must be between 0"), ({"x": ints(1).expand(2**31)}, "x may have at most")],
    "filter_scores": [({"ids": ints(48)}, r"ids must have shape \[24, 2\]")],
    "filter_scores_grad": [({"g": zeros(49)}, "g may have at most 48 elements")],
    "fused_apply_rotary_pos_emb_vision": [
        ({"x": zeros(6, 2, 15)}, "with an even D"),
        ({"x": zeros(6, 16)}, r"x must be \[S, heads, D\] or"),
        ({"freqs": zeros(6, 16)}, r"freqs must have shape \[24, 8\]"),
    ],
}


@pytest.mark.parametrize(
    ("name", "changes", "message"), [(name, *case) for name, cases in BAD_VALUES.items() for case in cases]
)
def test_bad_values(name, changes, message):
    assert_refused(name, arguments(name, "cpu") | changes, ValueError, message)


@each_operator
def test_each_argument_of_a_wrong_type_is_named(name):
    given = arguments(name, "cpu")
    for key in given.keys() - {"topk"}:
        assert_refused(name, given | {key: "text"}, TypeError, f"{key} must be .*, got ")


@each_operator
def test_each_tensor_of_a_wrong_dtype_is_named(name):
    given = arguments(name, "cpu")
    for key in tensor_arguments(given):
        if (name, key) != ("tokens_unzip_slice", "x"):
            changed = map_tensors(lambda tensor: torch.empty_like(tensor, dtype=torch.int16), given[key])
            assert_refused(name, given | {key: changed}, TypeError, f"{key} must be .*, got int16")


def test_a_list_must_have_one_dtype():
    mixed = [zeros(128, 128), zeros(128, 128).half()]
    assert_refused("fuse_stack_fp8_quant", {"X": mixed}, TypeError, "one dtype, got bfloat16 and float16")


@pytest.mark.parametrize("name", sorted(set(OPERATORS) - set(ON_CPU_TOO)))
def test_cpu_tensors_are_refused_where_there_is_no_cpu_code(name):
    assert_refused(name, arguments(name, "cpu"), ValueError, "must be on a CUDA device, got a tensor on cpu")


@requires_gpu
@each_operator
def test_tensors_on_different_devices_are_refused(name):
    given = arguments(name, "cuda")
    for key in tensor_arguments(given)[1:]:
        assert_refused(name, given | {key: map_tensors(torch.Tensor.cpu, given[key])}, ValueError, "on the device of")


def test_autograd_notices_a_write_to_a_saved_tensor():
    given = arguments("fuse_transpose_split_fp8_quant", "cpu")
    loss = (torch.ones((), requires_grad=True) * given["scales"][1]).sum()
    moe_ops.fuse_transpose_split_fp8_quant(**given)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_importing_needs_no_framework():
    script = "import sys, moe_ops; print({'torch', 'paddle', 'numpy'} & set(sys.modules))"
    assert check_script(script).strip() == "set()"
