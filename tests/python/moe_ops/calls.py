"""One valid call of every operator, for the tests of what they all have in common."""

import inspect

import pytest
import torch

import moe_ops
from tests.python.moe_ops import reference
from tests.python.moe_ops.helpers import normal, route
from tests.python.moe_ops.reference import FP8

OPERATORS = [name for name in moe_ops.__all__ if name != "__version__"]
ON_CPU_TOO = [name for name in OPERATORS if "swiglu" in name or "quant" in name]
WAIT_FOR_THE_GPU = ["filter_scores", "router_metadata"]

each_operator = pytest.mark.parametrize("name", OPERATORS)


def arguments(name, device, seed=0, tokens=24):
    """The operator's arguments by name. Another seed gives other values and ids, in the same shapes and counts."""

    def floats(*shape, dtype=torch.bfloat16):
        return normal(*shape, dtype=dtype, device=device, seed=seed)

    def blank(*shape, dtype=torch.float32):
        return torch.zeros(shape, dtype=dtype, device=device)

    ids, counts = route(tokens, 2, 3, device="cpu")
    ids = ids.roll(seed, 0)
    ids, rowmap, probs = (
        ids.to(device),
        reference.rowmap(ids, counts, 8).to(device),
        floats(tokens, 2, dtype=torch.float32),
    )
    lengths = [reference.round_up(count, 8) for count in counts]
    x, scale, g, flat = (
        floats(tokens, 1024),
        floats(tokens, dtype=torch.float32),
        floats(tokens, 512),
        floats(sum(lengths)),
    )
    idx = torch.arange(min(tokens, 20), device=device).roll(seed)
    outs, scales = [blank(64, n, dtype=FP8) for n in (128, 256)], [blank(n, 64) for n in (1, 2)]
    values = {
        "count_cumsum": (ids, 3, True),
        "filter_scores": (probs, ids),
        "filter_scores_grad": (ids, floats(sum(counts))),
        "fuse_stack_fp8_quant": ([floats(128, 512), -floats(128, 512)], False, True, True),
        "fuse_stack_transpose_fp8_quant": ([floats(128, 256)], True, False, False),
        "fuse_transpose_split_fp8_quant": (floats(384, 64), None, outs, scales, [128, 256], False, False),
        "fuse_weighted_swiglu_fp8_quant": (x[1:], scale[1:], True, True),
        "fused_apply_rotary_pos_emb_vision": (floats(tokens, 2, 16), floats(tokens, 8, dtype=torch.float32)),
        "fused_swiglu_bwd": (g, x),
        "fused_swiglu_scale": (x, scale),
        "fused_swiglu_scale_bwd": (x, scale, g),
        "merge_subbatch_cast": ([g, floats(5, 512)], torch.float32),
        "quantize_fp8": (x[1:], False, True),
        "router_metadata": (ids, torch.tensor(counts, device=device).cumsum(0), 2),
        "tokens_unzip_gather": (g, None, rowmap, 1, counts, 8),
        "tokens_unzip_slice": (g, rowmap, 3, sum(lengths), 4, 20),
        "tokens_unzip_stable": (g.to(FP8), floats(tokens, 4, dtype=torch.float32), ids, probs, 2, 3, counts, 8, True),
        "tokens_zip_prob": ([part.clone() for part in flat.split(lengths)], rowmap, ids),
        "tokens_zip_prob_seq_subbatch": ([part.clone() for part in flat.split(10)], rowmap, ids, 10),
        "tokens_zip_unique_add": (blank(30, 512), g, idx, 30),
        "tokens_zip_unique_add_subbatch": ([blank(16, 512), blank(14, 512)], g, idx, 30, 16),
    }[name]
    return dict(zip(inspect.signature(getattr(moe_ops, name)).parameters, values, strict=True))


def results(operator, given):
    """Call an operator, and list the tensors that it returned or filled."""
    result = operator(**given)
    if result is None:
        return given["outs"] + given["scales"]
    return list(result) if isinstance(result, list | tuple) else [result]
