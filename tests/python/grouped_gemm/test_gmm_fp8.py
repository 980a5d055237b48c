import random

import pytest
import torch

from grouped_gemm import ops
from tests.python.grouped_gemm import reference
from tests.python.grouped_gemm.fp8_inputs import FP8, decoded, exact_fp8, wgrad_operands
from tests.python.grouped_gemm.inputs import assert_exact
from tests.support.gpu import capture, require_gpu_memory, requires_gpu
from tests.support.memory import Guarded, guarded_allocations

pytestmark = requires_gpu

each_dtype = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32], ids=str)


def operands(rows, groups, inputs, outputs):
    return *exact_fp8(rows, inputs), *exact_fp8(groups, outputs, inputs, block_rows=128)


def exact_product(a, a_scales, b, b_scales, sizes):
    return reference.gmm(decoded(a, a_scales), decoded(b, b_scales), sizes, trans_b=True)


def check(route, sizes, inputs, outputs, *, spare_rows=0, dtype=torch.bfloat16, given=None):
    a, a_scales, b, b_scales = operands(sum(sizes) + spare_rows, len(sizes), inputs, outputs)
    a_scales[sum(sizes) :] = torch.nan
    with guarded_allocations():
        c = ops.gmm_fp8(a, a_scales, b, b_scales, torch.tensor(sizes).cuda() if given is None else given, dtype)
    assert c.dtype == dtype
    exact = exact_product(a, a_scales, b, b_scales, sizes)
    assert_exact(c, exact if route == "fp8" else exact.bfloat16())


@each_dtype
@pytest.mark.parametrize(
    ("sizes", "inputs", "outputs", "spare_rows"),
    [
        ([1], 128, 128, 0),
        ([3, 0, 5], 256, 384, 0),
        ([0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0], 4224, 256, 1),
        ([0] * 127 + [1, 2] + [0] * 170 + [3], 128, 384, 2),
        ([0, 0], 128, 128, 0),
        ([0, 0], 128, 256, 70),
        ([0] * 20 + [300] + [1] * 20, 1920, 128, 0),
        ([100, 257, 1, 513], 128, 384, 33),
        ([2500, 64, 4700], 1152, 2304, 0),
        (list(range(0, 272, 7)), 384, 512, 1),
        ([size % 5 for size in range(700)], 128, 256, 0),
    ],
)
def test_products(fp8_route, dtype, sizes, inputs, outputs, spare_rows):
    check(fp8_route, sizes, inputs, outputs, spare_rows=spare_rows, dtype=dtype)


def test_random_shapes(fp8_route):
    draw = random.Random(0).randint
    for _ in range(30):
        most = draw(2, 10)
        sizes = [draw(0, 1) * draw(0, 2 ** draw(0, most)) for _ in range(draw(1, 150))]
        check(fp8_route, sizes, 128 * draw(1, 6), 128 * draw(1, 6), spare_rows=draw(0, 3))


@pytest.mark.parametrize("groups", [3, 600])
def test_sizes_on_the_cpu(fp8_route, groups):
    sizes = [size % 7 for size in range(groups)]
    check(fp8_route, sizes, 128, 128, given=torch.tensor(sizes, dtype=torch.int32))


@pytest.mark.parametrize(
    ("given", "clamped"),
    [([-5, 40, 2**40, 7], [0, 40, 260, 0]), ([2**31 - 1] * 200, [300] + [0] * 199), ([1] * 299 + [9], [1] * 300)],
)
def test_sizes_on_the_gpu_are_clamped(fp8_route, given, clamped):
    check(fp8_route, clamped, 128, 256, given=torch.tensor(given).cuda())


@pytest.mark.parametrize("sizes", [[100, 200], [1, 0, 0, 0] * 3], ids=str)
def test_any_layout_of_activations_and_scales(fp8_route, sizes):
    a, a_scales, b, b_scales = operands(sum(sizes), len(sizes), 384, 256)
    exact = exact_product(a, a_scales, b, b_scales, sizes)
    shifted = Guarded(a.shape, FP8, "cuda", row_padding=3, offset=1).tensor.copy_(a)
    by_columns = a_scales.T.contiguous().T, b_scales.mT.contiguous().mT
    assert_exact(ops.gmm_fp8(shifted, by_columns[0], b, by_columns[1], torch.tensor(sizes)), exact)


def test_a_long_sum_keeps_the_bits_that_the_tensor_cores_drop(fp8_tensor_cores):
    """Summed in FP8 wgmma's own 14 bits, the ones would vanish beside the first block."""
    a, b = torch.ones(1, 8192).cuda(), torch.ones(1, 128, 8192).cuda()
    a[:, :128] = b[..., :128] = 256
    scales = torch.ones(1, 64).cuda()
    c = ops.gmm_fp8(a.to(FP8), scales, b.to(FP8), scales[None], torch.tensor([1]), torch.float32)
    assert (c == 128 * 256**2 + 8192 - 128).all()


@pytest.mark.parametrize("most", [9, 400])
def test_many_tiles_give_the_same_result_every_time(fp8_tensor_cores, most):
    sizes = [size * 37 % most for size in range(200)]
    arguments = operands(sum(sizes), len(sizes), 256, 1152)
    expected, on_gpu = exact_product(*arguments, sizes).bfloat16(), torch.tensor(sizes).cuda()
    assert all(torch.equal(ops.gmm_fp8(*arguments, on_gpu), expected) for _ in range(30))


def test_a_graph_reads_new_sizes(cutlass_route):
    arguments, sizes = operands(500, 3, 256, 256), torch.tensor([100, 0, 400]).cuda()
    graph, c = capture(lambda: ops.gmm_fp8(*arguments, sizes))
    sizes.copy_(torch.tensor([1, 300, 7]))
    graph.replay()
    assert_exact(c, exact_product(*arguments, [1, 300, 7]))


def test_more_than_two_to_the_31_elements(fp8_tensor_cores):
    require_gpu_memory(10)
    rows, width = 2**20 + 300, 2048
    tail, tail_scales, b, b_scales = operands(400, 2, width, width)
    a, a_scales = tail.new_empty(rows, width), tail_scales.new_zeros(rows, width // 128)
    a[-400:], a_scales[-400:] = tail, tail_scales
    c = ops.gmm_fp8(a, a_scales, b, b_scales, torch.tensor([rows - 100, 100]))
    assert_exact(c[-400:], exact_product(tail, tail_scales, b, b_scales, [300, 100]))


WGRAD_SHAPES = [
    ([128], 128, 128),
    ([0, 0], 128, 256),
    ([256, 0, 1152, 0], 384, 640),
    ([128, 0, 384] * 45, 256, 128),
    ([640, 128], 2432, 1024),
]


@each_dtype
@pytest.mark.parametrize(("tokens", "outputs", "inputs"), WGRAD_SHAPES)
def test_weight_gradient(fp8_route, dtype, tokens, outputs, inputs):
    lists, exact = wgrad_operands(tokens, outputs, inputs)
    with guarded_allocations():
        gradient = ops.gmm_fp8_wgrad(*lists, dtype)
    assert gradient.dtype == dtype
    assert_exact(gradient, exact)


@each_dtype
@pytest.mark.parametrize("accumulate", [False, True])
def test_weight_gradient_into_a_given_tensor(fp8_route, dtype, accumulate):
    check_given_tensor(dtype, accumulate, offset=0)


@each_dtype
@pytest.mark.parametrize("accumulate", [False, True])
def test_weight_gradient_into_a_misaligned_tensor(dtype, accumulate):
    check_given_tensor(dtype, accumulate, offset=1)


def check_given_tensor(dtype, accumulate, offset):
    lists, exact = wgrad_operands([256, 0, 1152], 384, 640)
    out = Guarded(exact.shape, dtype, "cuda", offset=offset)
    if accumulate:
        exact += out.tensor.copy_(torch.randint_like(exact, -99, 99))
    assert ops.gmm_fp8_wgrad(*lists, out=out.tensor, accumulate=accumulate) is out.tensor
    assert_exact(out.tensor, exact)
    out.check()


def test_compiled_products(cutlass_route):
    arguments, sizes = operands(300, 2, 256, 384), torch.tensor([100, 200]).cuda()
    lists, exact = wgrad_operands([256, 128], 128, 256)
    total = torch.ones_like(exact, dtype=torch.float32)

    @torch.compile(fullgraph=True, backend="aot_eager")
    def step():
        ops.gmm_fp8_wgrad(*lists, out=total, accumulate=True)
        return ops.gmm_fp8(*arguments, sizes), ops.gmm_fp8_wgrad(*lists)

    product, gradient = step()
    assert_exact(product, exact_product(*arguments, [100, 200]))
    assert_exact(gradient, exact)
    assert_exact(total, exact + 1)
