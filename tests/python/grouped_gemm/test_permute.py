import pytest
import torch

from grouped_gemm import ops
from tests.python.grouped_gemm import reference
from tests.python.grouped_gemm.inputs import assert_exact, integers
from tests.support.gpu import capture, delay_stream, require_gpu_memory, requires_gpu
from tests.support.memory import Guarded, guarded_allocations

pytestmark = requires_gpu

each_dtype = pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
each_shape = pytest.mark.parametrize(
    ("tokens", "slots", "width", "num_out_tokens"),
    [
        (1, 1, 1, None),
        (33, 1, 64, None),
        (50, 2, 7, 61),
        (40, 3, 1030, 150),
        (129, 8, 7168, None),
        (64, 6, 2056, 5),
        (9, 128, 16, 1000),
        (70_000, 2, 8, None),
    ],
)


def expert_ids(tokens, slots):
    return torch.randint(-1, 16, (tokens, slots), dtype=torch.int32, device="cuda")


def weights(tokens, slots):
    """Multiples of 1/64: products need more bits than bfloat16 has, and fewer than float32."""
    return torch.randint(1, 64, (tokens, slots), device="cuda") / 64


def test_a_small_example():
    ids = torch.tensor([[2, 0], [1, 2], [0, 1]], dtype=torch.int32).cuda()
    rows, row_id_map = ops.permute(torch.arange(3.0).cuda()[:, None], ids)
    assert rows.flatten().tolist() == [0, 2, 1, 2, 0, 1]
    assert row_id_map.dtype == torch.int32
    assert row_id_map.tolist() == [4, 2, 1, 0, 5, 3]


def test_negative_ids_sort_first():
    ids = torch.tensor([[0, -1], [1, 0]], dtype=torch.int32).cuda()
    assert ops.permute(integers(2, 8), ids)[1].tolist() == [1, 3, 0, 2]


@each_dtype
@each_shape
def test_permute(dtype, tokens, slots, width, num_out_tokens):
    x, ids = integers(tokens, width, dtype=dtype).requires_grad_(), expert_ids(tokens, slots)
    exact, exact_map = reference.permute(x.double(), ids, num_out_tokens)
    with guarded_allocations():
        rows, row_id_map = ops.permute(x.detach(), ids, num_out_tokens)
    assert_exact(rows, exact)
    assert_exact(row_id_map, exact_map)

    upstream = integers(*rows.shape, dtype=dtype)
    (gradient,) = torch.autograd.grad(ops.permute(x, ids, num_out_tokens)[0], x, upstream)
    assert_exact(gradient, *torch.autograd.grad(exact, x, upstream.double()))


@each_dtype
@each_shape
@pytest.mark.parametrize("wanted", [(0, 1), (0,), (1,)], ids=["both", "rows", "probs"])
def test_unpermute(dtype, tokens, slots, width, num_out_tokens, wanted):
    rows, row_id_map = reference.permute(integers(tokens, width), expert_ids(tokens, slots), num_out_tokens)
    rows, probs = integers(*rows.shape, dtype=dtype), weights(tokens, slots)
    with guarded_allocations():
        out = ops.unpermute(rows, row_id_map, probs)
    leaves = [(rows, probs)[i].requires_grad_() for i in wanted]
    exact = reference.unpermute(rows, row_id_map, probs)
    assert_exact(out, exact)

    upstream = integers(tokens, width, dtype=dtype)
    expected = torch.autograd.grad(exact, leaves, upstream.double())
    out = ops.unpermute(rows, row_id_map, probs)
    # The gradients will be allocated from this memory.
    poison = [torch.full_like(leaf, torch.nan) for leaf in leaves * 4]
    del poison
    torch.testing.assert_close(torch.autograd.grad(out, leaves, upstream), expected, rtol=0, atol=0)


@each_dtype
@pytest.mark.parametrize(("slots", "width", "num_out_tokens"), [(1, 64, None), (3, 5, None), (1, 4104, 20), (2, 8, 50)])
def test_unpermute_without_probs(dtype, slots, width, num_out_tokens):
    rows, row_id_map = reference.permute(integers(40, width, dtype=dtype), expert_ids(40, slots), num_out_tokens)
    with guarded_allocations():
        out = ops.unpermute(rows, row_id_map)
    exact = reference.unpermute(rows.requires_grad_(), row_id_map)
    assert_exact(out, exact)
    (gradient,) = torch.autograd.grad(ops.unpermute(rows, row_id_map).sum(), rows)
    assert_exact(gradient, *torch.autograd.grad(exact.sum(), rows))


def test_one_dimensional_ids_round_trip():
    x = integers(100, 24)
    assert_exact(ops.unpermute(*ops.permute(x, expert_ids(100, 1).flatten())), x)


def test_entries_outside_the_matrix_are_dropped_with_their_probs():
    rows = torch.tensor([[torch.nan], [2.0]]).cuda().requires_grad_()
    row_id_map = torch.tensor([1, -1, 2, -7, 2**31 - 1, -(2**31)], dtype=torch.int32).cuda()
    probs = torch.tensor([[3.0, torch.nan, torch.inf], [torch.nan, 1, 1]]).cuda().requires_grad_()
    out = ops.unpermute(rows, row_id_map, probs)
    out.sum().backward()
    assert out.tolist() == [[6], [0]]
    assert rows.grad.tolist() == [[0], [3]]
    assert probs.grad.tolist() == [[2, 0, 0], [0, 0, 0]]


def test_unaligned_memory():
    x, ids, probs = integers(20, 64), expert_ids(20, 2), weights(20, 2)
    exact, row_id_map = reference.permute(x, ids)
    x, rows = (Guarded(t.shape, t.dtype, "cuda", offset=1).tensor.copy_(t) for t in (x, exact))
    assert_exact(ops.permute(x, ids)[0], exact)
    assert_exact(ops.unpermute(rows, row_id_map, probs), reference.unpermute(rows, row_id_map, probs))


def test_conversions():
    x, ids = integers(8, 3).T, torch.tensor([[2**40, 1, 0], [2, 2**32, -(2**40)]]).cuda().T
    with pytest.warns(UserWarning, match="converted|copied") as warnings:
        rows, row_id_map = ops.permute(x, ids, 4)
    assert [str(warning.message).split()[0] for warning in warnings] == ["input_act", "indices", "indices"]
    assert {warning.filename for warning in warnings} == {__file__}
    assert row_id_map.tolist() == [-1, 2, 1, 3, -1, 0]

    probs = weights(3, 2).bfloat16().requires_grad_()
    out = ops.unpermute(rows, row_id_map, probs)
    exact = reference.unpermute(rows, row_id_map, probs)
    assert_exact(out, exact)
    assert_exact(*torch.autograd.grad(out.sum(), probs), *torch.autograd.grad(exact.sum(), probs))


def test_a_side_stream_behind_a_slow_kernel():
    x, ids = integers(5000, 64), expert_ids(5000, 4)
    late = torch.zeros_like(ids)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        delay_stream()
        got = ops.permute(x, late.copy_(ids))
        torch.testing.assert_close(got, reference.permute(x, ids), rtol=0, atol=0)


@pytest.mark.parametrize("tokens", [10, 20_000])
def test_a_graph_replayed_with_new_ids(tokens):
    x, ids, probs = integers(tokens, 64), expert_ids(tokens, 4), weights(tokens, 4)

    def both():
        permuted = ops.permute(x, ids, 3 * tokens)
        return permuted, ops.unpermute(*permuted, probs)

    graph, (permuted, out) = capture(both)
    for _ in range(2):
        ids.copy_(expert_ids(tokens, 4))
        graph.replay()
        torch.testing.assert_close(permuted, reference.permute(x, ids, 3 * tokens), rtol=0, atol=0)
        assert_exact(out, reference.unpermute(*permuted, probs))


def test_more_than_2_to_the_31_elements():
    require_gpu_memory(12)
    tokens, slots, width = 38_000, 8, 7168
    x, ids = integers(tokens, width).requires_grad_(), expert_ids(tokens, slots)
    probs = weights(tokens, slots).requires_grad_()
    rows, row_id_map = ops.permute(x, ids)
    last_pairs = ids.flatten().argsort(stable=True)[-500:]
    last_tokens = last_pairs // slots
    last = x.detach()[last_tokens].double()
    assert_exact(rows[-500:], last)

    out = ops.unpermute(rows, row_id_map, probs)
    assert_exact(out[last_tokens], last * probs[last_tokens].sum(1, keepdim=True))
    d_rows, d_probs = torch.autograd.grad(out, [rows, probs], x.detach())
    assert_exact(d_rows[-500:], last * probs.flatten()[last_pairs, None])
    assert_exact(d_probs.flatten()[last_pairs], last.square().sum(1))
    del d_rows
    assert_exact(ops.unpermute(rows.detach(), row_id_map)[-500:], x[-500:])


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2], ids=str)
@pytest.mark.parametrize("width", [7, 64, 1032])
def test_fp8_rows_are_summed_in_float32_and_rounded_once(dtype, width):
    def assert_rounded(got, exact):
        assert got.dtype == dtype
        assert_exact(got.float(), exact.detach().float().to(dtype).float())

    x, ids, probs = integers(40, width).to(dtype), expert_ids(40, 3), weights(40, 3).requires_grad_()
    exact_x = x.double().requires_grad_()
    exact_rows, _ = reference.permute(exact_x, ids)
    rows, row_id_map = ops.permute(x.requires_grad_(), ids)
    assert_rounded(rows, exact_rows)
    upstream = integers(120, width).to(dtype)
    assert_rounded(
        *torch.autograd.grad(rows, x, upstream), *torch.autograd.grad(exact_rows, exact_x, upstream.double())
    )

    out, exact = ops.unpermute(rows, row_id_map, probs), reference.unpermute(exact_rows, row_id_map, probs)
    assert_rounded(out, exact)
    upstream = upstream[:40]
    d_rows, d_probs = torch.autograd.grad(out, [rows, probs], upstream)
    exact_d_rows, exact_d_probs = torch.autograd.grad(exact, [exact_rows, probs], upstream.double())
    assert_rounded(d_rows, exact_d_rows)
    assert_exact(d_probs, exact_d_probs)


@pytest.mark.parametrize("entries", [12, 0, None])
def test_a_rank_without_rows_gets_zeros_and_gradients(entries):
    rows, probs = integers(0, 64).requires_grad_(), weights(6, 2).requires_grad_()
    row_id_map = None if entries is None else torch.full((entries,), -1, dtype=torch.int32, device="cuda")
    with guarded_allocations():
        assert_exact(ops.unpermute(rows.detach(), row_id_map, probs.detach()), torch.zeros(6, 64, device="cuda"))
    d_rows, d_probs = torch.autograd.grad(ops.unpermute(rows, row_id_map, probs).sum(), [rows, probs])
    assert d_rows.shape == (0, 64)
    assert_exact(d_probs, torch.zeros_like(probs))


def test_no_tokens_give_the_rows_that_were_asked_for():
    x = integers(0, 8).requires_grad_()
    rows, row_id_map = ops.permute(x, expert_ids(0, 2), 5)
    assert_exact(rows, torch.zeros(5, 8, device="cuda"))
    assert row_id_map.shape == (0,)
    assert torch.autograd.grad(rows.sum(), x)[0].shape == (0, 8)
