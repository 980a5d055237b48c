import pytest
import torch

import moe_ops
from tests.python.moe_ops import reference
from tests.python.moe_ops.helpers import FLOATS, assert_same, each_float, each_layout, generator, guarded, normal, route
from tests.support.gpu import require_gpu_memory, requires_gpu
from tests.support.memory import Guarded

pytestmark = requires_gpu

each_source = pytest.mark.parametrize("source", FLOATS, ids=str)


def additions(tokens, width, dtype):
    """Padded rows, and distinct tokens for them with every third skipped."""
    idx = torch.randperm(tokens, generator=generator(tokens))[: tokens // 2].cuda()
    idx[::3] = -1
    return normal(len(idx) + 3, width, dtype=dtype, device="cuda", seed=1), idx


def added(acc, rows, idx):
    return acc.float().index_add(0, idx[idx >= 0], rows[: len(idx)][idx >= 0].float()).to(acc.dtype)


@each_float
@each_source
@pytest.mark.parametrize(("tokens", "width"), [(1, 8), (50, 1), (50, 12), (99, 2048), (140000, 8)])
def test_add_in_place(dtype, source, tokens, width):
    memory = Guarded((tokens, width), dtype, "cuda")
    acc = memory.tensor.copy_(normal(tokens, width))
    rows, idx = additions(tokens, width, source)
    expected = added(acc, rows, idx)
    assert moe_ops.tokens_zip_unique_add(acc, rows, idx, tokens) is acc
    assert_same(acc, expected)
    memory.check()


@each_layout
def test_add_from_any_layout_to_a_misaligned_acc(layout):
    acc = Guarded((50, 16), torch.float32, "cuda", offset=1).tensor.copy_(normal(50, 16))
    rows, idx = additions(50, 16, torch.bfloat16)
    expected = added(acc, rows, idx)
    assert_same(moe_ops.tokens_zip_unique_add(acc, layout(rows), layout(idx.int()), 50), expected)


def test_add_skips_an_index_beyond_acc():
    memory = Guarded((2, 8), torch.float32, "cuda")
    idx = torch.tensor([2, 1, 2**40, -(2**63)], device="cuda")
    acc = moe_ops.tokens_zip_unique_add(memory.tensor.zero_(), torch.ones(4, 8, device="cuda"), idx, 2)
    assert acc.tolist() == [[0] * 8, [1] * 8]
    memory.check()


@pytest.mark.parametrize("shape", [(0,), (0, 16)])
@pytest.mark.parametrize("tokens", [0, 50])
def test_an_acc_without_rows_is_replaced_by_zeros(shape, tokens):
    empty = torch.empty(shape, device="cuda")
    rows, idx = additions(tokens, 16, torch.bfloat16)
    expected = added(empty.new_zeros(tokens, 16), rows, idx)
    assert_same(moe_ops.tokens_zip_unique_add(empty, rows, idx, tokens), expected)
    assert_same(moe_ops.tokens_zip_unique_add_subbatch([empty], rows, idx, tokens, 20), expected.split(20))


@pytest.mark.parametrize("chunk_rows", [1, 20, 25, 64])
def test_add_to_chunks(chunk_rows):
    acc = normal(50, 16, device="cuda")
    rows, idx = additions(50, 16, torch.bfloat16)
    chunks = [chunk.clone() for chunk in acc.split(chunk_rows)]
    result = moe_ops.tokens_zip_unique_add_subbatch(chunks, rows, idx, 50, chunk_rows)
    assert all(a is b for a, b in zip(result, chunks, strict=True))
    assert_same(torch.cat(chunks), added(acc, rows, idx))


@each_float
@pytest.mark.parametrize(("tokens", "slots", "experts"), [(0, 2, 3), (3, 1, 9), (500, 4, 16), (300, 8, 600)])
def test_zip_prob(dtype, tokens, slots, experts):
    ids, counts = route(tokens, slots, experts)
    rowmap = reference.rowmap(ids, counts, 4)
    rowmap[::5] = -1
    lengths = [reference.round_up(count, 4) for count in counts]
    flat = normal(sum(lengths), dtype=dtype, device="cuda")
    expected = reference.zip_prob(flat, rowmap, ids)
    assert_same(guarded(moe_ops.tokens_zip_prob, [part.clone() for part in flat.split(lengths)], rowmap, ids), expected)
    chunks = [chunk.clone() for chunk in flat.split(7)]
    assert_same(guarded(moe_ops.tokens_zip_prob_seq_subbatch, chunks, rowmap, ids, 7), expected)


def test_zip_prob_gives_zero_for_an_id_or_row_out_of_range():
    rowmap, ids = torch.tensor([[1, 3]], device="cuda").int(), torch.tensor([[0, 1, 2]], device="cuda")
    probs = torch.tensor([5.0, 6.0, 7.0], device="cuda").split(2)
    assert guarded(moe_ops.tokens_zip_prob, probs, rowmap, ids).tolist() == [[6, 0, 0]]


@each_float
@each_source
@pytest.mark.parametrize("shape", [(0, 8), (50,), (50, 3), (45, 2, 1024)])
def test_merge_and_cast(dtype, source, shape):
    whole = normal(*shape, dtype=source, device="cuda")
    assert_same(guarded(moe_ops.merge_subbatch_cast, [c.clone() for c in whole.split(20)], dtype), whole.to(dtype))


@each_layout
def test_merge_any_layout(layout):
    whole = normal(50, 16, device="cuda")
    assert_same(moe_ops.merge_subbatch_cast([layout(c) for c in whole.split(20)], torch.bfloat16), whole.bfloat16())


def test_merge_and_add_beyond_two_billion_elements():
    require_gpu_memory(9)
    tokens, width = 2**18 + 1, 8192
    whole = torch.zeros(tokens, width, dtype=torch.bfloat16, device="cuda")
    row = normal(1, width, dtype=whole.dtype, device="cuda")
    moe_ops.tokens_zip_unique_add(whole, row, torch.tensor([tokens - 1], device="cuda"), tokens)
    assert_same(moe_ops.merge_subbatch_cast([whole, row], torch.float16)[-2:], row.half().expand(2, -1))
