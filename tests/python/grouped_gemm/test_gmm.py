import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from grouped_gemm import backend, ops
from tests.python.grouped_gemm import reference
from tests.python.grouped_gemm.inputs import assert_exact, integers
from tests.support.gpu import capture, delay_stream, require_gpu_memory, requires_gpu
from tests.support.memory import Guarded, guarded_allocations

pytestmark = requires_gpu

PLAIN, TRANS_A, TRANS_B = {}, {"trans_a": True}, {"trans_b": True}
each_transpose = pytest.mark.parametrize("flags", [PLAIN, TRANS_A, TRANS_B], ids=["plain", "trans_a", "trans_b"])
each_dtype = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)


def operands(flags, rows, groups, inputs, outputs, dtype=torch.bfloat16):
    if flags is TRANS_A:
        shape = rows, outputs
    else:
        shape = (groups, outputs, inputs) if flags is TRANS_B else (groups, inputs, outputs)
    return integers(rows, inputs, dtype=dtype), integers(*shape, dtype=dtype)


def check(flags, sizes, inputs, outputs, *, spare_rows=0, dtype=torch.bfloat16, given=None):
    """``given`` is the tensor that is passed, if it is not ``sizes`` on the CPU."""
    a, b = operands(flags, sum(sizes) + spare_rows, len(sizes), inputs, outputs, dtype)
    a[sum(sizes) :] = torch.nan
    with guarded_allocations():
        c = backend.gmm(a, b, torch.tensor(sizes) if given is None else given, **flags)
    assert c.dtype == dtype
    assert_exact(c, reference.gmm(a, b, sizes, **flags))


@each_dtype
@each_transpose
@pytest.mark.parametrize(
    ("sizes", "inputs", "outputs", "spare_rows"),
    [
        ([1], 8, 8, 0),
        ([3, 0, 5], 64, 64, 0),
        ([0, 16, 0, 8], 64, 128, 0),
        ([0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0], 4104, 24, 1),
        ([0] * 127 + [1, 2] + [0] * 170 + [3], 8, 136, 2),
        ([0, 0], 64, 64, 0),
        ([0, 0], 64, 64, 70),
        ([100, 257, 1, 513], 136, 392, 33),
        ([2500, 64, 700], 1096, 2312, 0),
        (list(range(0, 272, 7)), 264, 256, 1),
    ],
)
def test_products(route, dtype, flags, sizes, inputs, outputs, spare_rows):
    check(flags, sizes, inputs, outputs, spare_rows=spare_rows, dtype=dtype)


@each_transpose
def test_random_shapes(route, flags):
    draw = random.Random(0).randint
    for _ in range(25):
        sizes = [draw(0, 1) * draw(0, 2 ** draw(0, 10)) for _ in range(draw(1, 70))]
        check(flags, sizes, 8 * draw(1, 90), 8 * draw(1, 90), spare_rows=draw(0, 3))


@each_transpose
def test_many_short_tiles_give_the_same_result_every_time(cutlass_route, flags):
    sizes = [size % 90 for size in range(500)]
    a, b = operands(flags, sum(sizes), len(sizes), 64, 1152)
    expected, on_gpu = reference.gmm(a, b, sizes, **flags).bfloat16(), torch.tensor(sizes).cuda()
    assert all(torch.equal(backend.gmm(a, b, on_gpu, **flags), expected) for _ in range(30))


@each_dtype
@each_transpose
def test_real_numbers(route, dtype, flags):
    sizes = [300, 1000, 17]
    a, b = (torch.randn_like(x) for x in operands(flags, sum(sizes), 3, 1024, 520, dtype))
    c, exact = backend.gmm(a, b, torch.tensor(sizes), **flags), reference.gmm(a, b, sizes, **flags)
    torch.testing.assert_close(c.double(), exact, rtol=torch.finfo(dtype).eps, atol=2e-3)


@each_transpose
def test_a_group_is_not_spoilt_by_nan_in_its_neighbours(route, flags):
    sizes = [37, 21, 50]
    a, b = operands(flags, sum(sizes), 3, 72, 72)
    expected = reference.gmm(a, b, sizes, **flags)
    by_row, by_group = slice(37, 58), slice(1, 2)
    for tensor, own in [(a, by_row), (b, by_row if flags is TRANS_A else by_group)]:
        tensor[: own.start] = tensor[own.stop :] = torch.nan
    own = by_group if flags is TRANS_A else by_row
    assert_exact(backend.gmm(a, b, torch.tensor(sizes), **flags)[own], expected[own])


@each_transpose
@pytest.mark.parametrize("groups", [5, 512, 1100])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64], ids=str)
def test_kinds_of_sizes(route, flags, groups, device, dtype):
    sizes = [group * 7 % 5 for group in range(groups)]
    strided = torch.tensor(sizes, dtype=dtype, device=device).repeat_interleave(2)[::2]
    check(flags, sizes, 16, 24, given=strided)


@each_transpose
@pytest.mark.parametrize(
    ("given", "clamped"),
    [
        ([-5, 40, 2**40, 7], [0, 40, 60, 0]),
        ([2**63 - 1] * 40, [100] + [0] * 39),
        ([2**32 + 1, -(2**63)], [100, 0]),
        ([-5, 1] + [2**31 - 1] * 200, [0, 1, 6] + [0] * 199),
    ],
)
def test_gpu_sizes_are_clamped(route, flags, given, clamped):
    check(flags, clamped, 64, 64, given=torch.tensor(given).cuda())


@each_transpose
@pytest.mark.parametrize(("inputs", "outputs"), [(7, 64), (64, 13), (1, 1), (0, 8), (8, 0)])
def test_any_width(flags, inputs, outputs):
    check(flags, [5, 0, 70], inputs, outputs, spare_rows=2)


def test_no_groups():
    c = ops.gmm(integers(5, 8), integers(0, 8, 16), torch.zeros(0, dtype=torch.int64))
    assert_exact(c, torch.zeros(5, 16).cuda())


@each_transpose
@pytest.mark.parametrize("offset", [0, 1])
def test_given_output_and_unaligned_memory(flags, offset):
    sizes = [70, 0, 30]
    a, b = operands(flags, 103, 3, 64, 72)
    expected = reference.gmm(a, b, sizes, **flags)
    a = Guarded(a.shape, a.dtype, "cuda", offset=offset).tensor.copy_(a)
    c = Guarded(expected.shape, a.dtype, "cuda", offset=offset)
    assert backend.gmm(a.requires_grad_(), b, torch.tensor(sizes), c=c.tensor, **flags) is c.tensor
    assert not c.tensor.requires_grad
    assert_exact(c.tensor, expected)
    c.check()


@each_dtype
@pytest.mark.parametrize("trans_b", [False, True])
@pytest.mark.parametrize("wanted", [(0, 1), (0,), (1,)], ids=["both", "a", "b"])
@pytest.mark.parametrize(("sizes", "rows"), [([3, 0, 5], 8), ([0, 16, 0, 8], 24), ([0, 0], 0), ([200, 77], 300)])
def test_gradients(route, dtype, trans_b, wanted, sizes, rows):
    inputs = operands(TRANS_B if trans_b else PLAIN, rows, len(sizes), 64, 72, dtype)
    leaves = [inputs[i].requires_grad_() for i in wanted]
    c, exact = ops.gmm(*inputs, torch.tensor(sizes), trans_b), reference.gmm(*inputs, sizes, trans_b=trans_b)
    assert_exact(c, exact)
    for upstream in (integers(rows, 72, dtype=dtype), c.new_ones(()).expand_as(c)):
        expected = torch.autograd.grad(exact, leaves, upstream.double(), retain_graph=True)
        # The gradients will be allocated from this memory.
        poison = [torch.full_like(leaf, torch.nan) for leaf in leaves * 4]
        del poison
        for got, want in zip(torch.autograd.grad(c, leaves, upstream, retain_graph=True), expected, strict=True):
            assert_exact(got, want)


@pytest.mark.parametrize("trans_b", [False, True])
def test_second_derivatives(trans_b):
    sizes = [3, 0, 5]
    inputs = [x.sign().requires_grad_() for x in operands(TRANS_B if trans_b else PLAIN, 8, 3, 8, 16)]
    upstream = integers(8, 16).sign().requires_grad_()
    directions = [integers(*x.shape).sign() for x in inputs]

    def second(c):
        first = torch.autograd.grad(c, inputs, upstream.to(c.dtype), create_graph=True)
        return torch.autograd.grad(first, [*inputs, upstream], directions)

    got = second(ops.gmm(*inputs, torch.tensor(sizes), trans_b))
    torch.testing.assert_close(got, second(reference.gmm(*inputs, sizes, trans_b=trans_b)), rtol=0, atol=0)


def test_the_environment_forces_cublas(cublas_route, monkeypatch):
    check(PLAIN, [8], 8, 8)
    assert len(cublas_route) == 1
    monkeypatch.setenv("GROUPED_GEMM_BACKEND", "fast")
    with pytest.raises(ValueError, match="GROUPED_GEMM_BACKEND must be 'cublas', 'decode' or unset, got 'fast'"):
        check(PLAIN, [8], 8, 8)


@each_transpose
def test_a_graph_reads_gpu_sizes_at_each_replay(cutlass_route, flags):
    a, b = operands(flags, 600, 3, 64, 264)
    on_gpu = torch.tensor([1, 2, 3]).cuda()
    graph, c = capture(lambda: backend.gmm(a, b, on_gpu, **flags))
    for sizes in ([300, 0, 300], [0, 17, 100]):
        on_gpu.copy_(torch.tensor(sizes))
        graph.replay()
        assert_exact(c, reference.gmm(a, b, sizes, **flags))


@pytest.mark.parametrize("groups", [3, 600])
def test_a_graph_reads_cpu_sizes_once(route, groups):
    a, b = operands(PLAIN, 2 * groups, groups, 16, 16)
    sizes = torch.full((groups,), 2)
    graph, c = capture(lambda: ops.gmm(a, b, sizes))
    sizes.zero_()
    graph.replay()
    assert_exact(c, reference.gmm(a, b, [2] * groups))


@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty")
def test_cublas_cannot_capture_gpu_sizes(cublas_route):
    a, b = operands(PLAIN, 8, 1, 8, 8)
    sizes = torch.tensor([8]).cuda()
    with pytest.raises(RuntimeError, match="only with batch_sizes on cpu"):
        capture(lambda: ops.gmm(a, b, sizes))


def test_threads_on_streams_of_their_own(route):
    def work(seed):
        sizes = [100 * seed, 300, 5]
        with torch.cuda.stream(torch.cuda.Stream()):
            a, b = operands(PLAIN, sum(sizes), 3, 256, 512)
            late = torch.zeros_like(a)
            delay_stream()
            results = [ops.gmm(late.copy_(a), b, torch.tensor(sizes)) for _ in range(5)]
            for c in results:
                assert_exact(c, reference.gmm(a, b, sizes))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@each_transpose
def test_more_than_2_to_the_31_rows_times_columns(route, flags):
    require_gpu_memory(10)
    sizes = [2**21 + 1, 300]
    a, b = operands(flags, sum(sizes), 2, 1024, 1024)
    c = backend.gmm(a, b, torch.tensor(sizes), **flags)
    if flags is TRANS_A:
        assert_exact(c[1:], reference.gmm(a[-300:], b[-300:], [300], **flags))
    else:
        assert_exact(c[-400:], reference.gmm(a[-400:], b, [100, 300], **flags))


@each_transpose
def test_more_than_2_to_the_31_weights(route, flags):
    require_gpu_memory(6)
    sizes = [0] * 128 + [9]
    a, b = operands(flags, 9, 129, 4096, 4096)
    c = backend.gmm(a, b, torch.tensor(sizes), **flags)
    if flags is TRANS_A:
        assert_exact(c[-2:], reference.gmm(a, b, [0, 9], **flags))
    else:
        assert_exact(c, reference.gmm(a, b[-1:], [9], **flags))


@each_dtype
@pytest.mark.parametrize(
    ("sizes", "inputs", "outputs"), [([0, 0], 64, 64), ([3, 0, 5], 16, 8), ([100, 0, 513], 136, 392), ([70], 520, 8)]
)
def test_accumulation_into_float32(route, dtype, sizes, inputs, outputs):
    a, b = operands(TRANS_A, sum(sizes), len(sizes), inputs, outputs, dtype)
    c = Guarded((len(sizes), inputs, outputs), torch.float32, "cuda")
    # No 16-bit type could hold these sums.
    start = c.tensor.copy_(torch.randint_like(c.tensor, 2**20)).clone()
    for _ in range(2):
        assert backend.gmm(a, b, torch.tensor(sizes), trans_a=True, c=c.tensor, accumulate=True) is c.tensor
    assert_exact(c.tensor, start + 2 * reference.gmm(a, b, sizes, trans_a=True))
    c.check()
