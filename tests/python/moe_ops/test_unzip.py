import pytest
import torch

import moe_ops
from tests.python.moe_ops import reference
from tests.python.moe_ops.helpers import assert_same, each_float, each_layout, guarded, normal, route
from tests.python.moe_ops.reference import FP8
from tests.support.gpu import require_gpu_memory, requires_gpu

pytestmark = requires_gpu

NO_SCALES = torch.empty(0, 0)


def tokens_of(count, width, dtype):
    scales = normal(count, -(-width // 128), device="cuda", seed=1) if dtype == FP8 else None
    return normal(count, width, dtype=dtype, device="cuda"), scales


def unzip(x, x_scale, ids, probs, counts, multiple, fill=True):
    return guarded(
        moe_ops.tokens_unzip_stable, x, x_scale, ids, probs, ids.shape[1], len(counts), counts, multiple, fill
    )


def check(x, x_scale, ids, counts, multiple, probs_dtype=torch.float32, layout=torch.clone):
    probs = normal(*ids.shape, dtype=probs_dtype, device="cuda")
    x_out, rowmap, probs_out, scale_out = reference.unzip(x, x_scale, ids, probs, counts, multiple)
    x, x_scale, ids, probs = (None if tensor is None else layout(tensor) for tensor in (x, x_scale, ids, probs))
    expected = x_out, rowmap, probs_out, NO_SCALES if x_scale is None else scale_out
    assert_same(unzip(x, x_scale, ids, probs, counts, multiple), expected)

    bounds = reference.first_rows(counts, multiple)
    for expert in {0, len(counts) // 2, len(counts) - 1}:
        slab = slice(bounds[expert], bounds[expert + 1])
        actual = guarded(moe_ops.tokens_unzip_gather, x, x_scale, layout(rowmap), expert, counts, multiple)
        assert_same(actual, (x_out[slab], expected[3][slab], (rowmap[:, expert] >= 0).nonzero()[:, 0]))


@pytest.mark.parametrize("dtype", [torch.bfloat16, FP8], ids=str)
@pytest.mark.parametrize(
    ("tokens", "slots", "experts", "width", "multiple"),
    [
        (0, 2, 3, 128, 128),
        (1, 1, 1, 1, 1),
        (3, 2, 4, 640, 128),
        (5, 0, 2, 8, 4),
        (129, 3, 7, 131, 3),
        (1000, 8, 64, 7168, 128),
        (700, 9, 600, 16, 8),
        (70001, 2, 5, 6, 128),
    ],
)
def test_unzip_and_gather(dtype, tokens, slots, experts, width, multiple):
    check(*tokens_of(tokens, width, dtype), *route(tokens, slots, experts), multiple)


@each_float
def test_other_dtypes(dtype):
    ids, counts = route(50, 2, 4)
    check(*tokens_of(50, 24, dtype), ids.long(), counts, 16, dtype)


@each_layout
def test_any_layout(layout):
    check(*tokens_of(50, 640, FP8), *route(50, 2, 4), 16, layout=layout)


def test_experts_without_tokens_get_no_rows():
    x, _ = tokens_of(3, 16, torch.bfloat16)
    ids = torch.ones(3, 1, dtype=torch.int32, device="cuda")
    x_out, rowmap, *_ = unzip(x, None, ids, ids.float(), [0, 3, 0], 128)
    assert_same(x_out, torch.cat([x, x.new_zeros(125, 16)]))
    assert rowmap.tolist() == [[-1, 0, -1], [-1, 1, -1], [-1, 2, -1]]
    check(x, None, ids, [0, 3, 0], 128)


def test_without_fill_output_only_the_map_and_probs_have_rows():
    (x, x_scale), (ids, counts) = tokens_of(40, 256, FP8), route(40, 2, 4)
    probs = normal(40, 2, device="cuda")
    _, rowmap, probs_out, _ = reference.unzip(x, x_scale, ids, probs, counts, 8)
    assert_same(unzip(x, x_scale, ids, probs, counts, 8, False), (x[:0], rowmap, probs_out, x_scale[:0]))


def test_wrong_counts_and_ids_stay_within_the_outputs():
    x = torch.arange(1.0, 5.0, device="cuda")[:, None]
    ids = torch.tensor([[0, 1], [0, 0], [0, 2], [-7, 2**40]], device="cuda")
    # Expert 0 has more tokens than its count, and expert 1 fewer.
    x_out, rowmap, probs_out, _ = unzip(x, None, ids, x.expand(4, 2), [2, 3], 4)
    assert rowmap.tolist() == [[0, 4], [1, -1], [-1, -1], [-1, -1]]
    assert x_out.flatten().tolist() == probs_out.tolist() == [1, 2, 0, 0, 1, 0, 0, 0]
    x_e, _, idx = guarded(moe_ops.tokens_unzip_gather, x, None, rowmap, 1, [2, 3], 4)
    assert (x_e.flatten().tolist(), idx.tolist()) == ([1, 0, 0, 0], [0, -1, -1])


@pytest.mark.parametrize("tokens", [0, 300])
@pytest.mark.parametrize(
    ("total", "start", "end"), [(512, 0, 512), (512, 100, 300), (40, 90, 1000), (0, 0, 9), (5, 7, 7)]
)
def test_slice(tokens, total, start, end):
    ids, counts = route(tokens, 2, 5)
    rowmap = reference.rowmap(ids, counts, 16)
    chosen = (rowmap >= start) & (rowmap < min(end, start + total))
    expected = torch.full((total,), -1, device="cuda")
    expected[rowmap[chosen] - start] = chosen.nonzero()[:, 0]
    assert_same(guarded(moe_ops.tokens_unzip_slice, ids, rowmap, 5, total, start, end), expected)


def test_rows_beyond_two_billion_elements():
    require_gpu_memory(8)
    tokens, slots, width = 38001, 8, 7168
    x = torch.randn(tokens, width, dtype=torch.bfloat16, device="cuda")
    ids = torch.arange(slots, dtype=torch.int32, device="cuda").repeat(tokens, 1)
    x_out, *_ = moe_ops.tokens_unzip_stable(x, None, ids, ids.float(), slots, slots, [tokens] * slots, 128)
    last = x_out.view(slots, -1, width)[-1]
    assert torch.equal(last[:tokens], x)
    assert not last[tokens:].any()
