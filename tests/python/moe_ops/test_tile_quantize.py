"""The quantizers whose codes and scales equal the reference's bit for bit."""

import pytest
import torch

import moe_ops
from tests.python.moe_ops import reference
from tests.python.moe_ops.helpers import assert_same, each_half, each_layout, each_scale_format, guarded, uneven
from tests.python.moe_ops.reference import FP8
from tests.support.gpu import on_both_devices, require_gpu_memory, requires_gpu
from tests.support.memory import Guarded

both_orientations = pytest.mark.parametrize("transpose", [False, True])


def check_split(device, x, counts, power_of_two=False, ue8m0=False, input_scales=None, layout=torch.clone):
    expected = reference.transpose_split_quant(x, input_scales, counts, power_of_two, ue8m0)
    memory = [[Guarded(tensor.shape, tensor.dtype, device) for tensor in tensors] for tensors in expected]
    outs, scales = ([each.tensor for each in group] for group in memory)
    x, input_scales = (None if tensor is None else layout(tensor.to(device)) for tensor in (x, input_scales))
    assert moe_ops.fuse_transpose_split_fp8_quant(x, input_scales, outs, scales, counts, power_of_two, ue8m0) is None
    assert_same((outs, scales), expected)
    for each in memory[0] + memory[1]:
        each.check()


def check_stack(device, matrices, transpose, *options, layout=torch.clone):
    operator = moe_ops.fuse_stack_transpose_fp8_quant if transpose else moe_ops.fuse_stack_fp8_quant
    actual = guarded(operator, [layout(matrix.to(device)) for matrix in matrices], *options)
    assert_same(actual, reference.stack_quant(matrices, transpose, *options))
    assert all(tensor.is_contiguous() for tensor in actual)
    return actual


@on_both_devices
@each_scale_format
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, FP8], ids=str)
@pytest.mark.parametrize("width", [1, 8, 131, 200, 640])
def test_transpose_split(device, power_of_two, ue8m0, dtype, width):
    counts = [128, 0, 640, 256, 512, 0]
    if dtype == FP8:
        x, input_scales = reference.quantize_rows(uneven(sum(counts), width, torch.float32), False)
    else:
        x, input_scales = uneven(sum(counts), width, dtype), None
    check_split(device, x.contiguous(), counts, power_of_two, ue8m0, input_scales)


@on_both_devices
@each_layout
def test_transpose_split_of_any_layout(device, layout):
    x = uneven(256, 256, torch.bfloat16)
    check_split(device, x, [128, 128], layout=layout)
    codes, scales = reference.quantize_rows(x.float(), False)
    check_split(device, codes, [256], input_scales=scales, layout=layout)


@on_both_devices
@pytest.mark.parametrize("counts", [[], [0, 0], [0, 128, 0] * 100])
def test_transpose_split_for_no_tokens_and_for_many_experts(device, counts):
    x = uneven(sum(counts), 8, torch.bfloat16)
    if counts:
        check_split(device, x, counts)
    else:
        assert moe_ops.fuse_transpose_split_fp8_quant(x.to(device), None, [], [], [], False, False) is None


@on_both_devices
@each_half
@each_scale_format
def test_every_finite_value_as_the_largest_of_a_block(device, dtype, power_of_two, ue8m0):
    # Subnormal ones make the multiplier overflow.
    values = torch.arange(2**15, dtype=torch.int32).short().view(dtype)
    values = values[values.isfinite()].float()
    check_split(device, (torch.linspace(-1, 1, 128)[:, None] * values).to(dtype), [128], power_of_two, ue8m0)


@on_both_devices
@each_half
def test_every_value_up_to_448_rounds_to_nearest_even(device, dtype):
    values = torch.arange(-(2**15), 2**15, dtype=torch.int32).short().view(dtype)
    values = torch.where(values.abs() <= 448, values, 0).view(64, 1024)
    check_split(device, torch.cat([values, torch.full_like(values, 448)]), [128])


@on_both_devices
def test_every_fp8_code_decodes(device):
    codes = torch.arange(256, dtype=torch.uint8)
    codes = codes[codes % 128 != 127].view(FP8).expand(128, -1)
    check_split(device, codes.contiguous(), [128], input_scales=torch.full((128, 2), 0.3))


@on_both_devices
@each_half
@each_scale_format
@both_orientations
@pytest.mark.parametrize("transpose_scales", [False, True])
def test_stack(device, dtype, power_of_two, ue8m0, transpose, transpose_scales):
    shape = (1024, 256) if transpose else (256, 1024)
    matrices = [uneven(*shape, dtype, seed) for seed in range(3)]
    check_stack(device, matrices, transpose, power_of_two, ue8m0, transpose_scales)


@on_both_devices
@both_orientations
@each_layout
def test_stack_of_any_layout(device, transpose, layout):
    check_stack(device, [uneven(128, 384, torch.bfloat16, seed) for seed in range(2)], transpose, False, layout=layout)


@on_both_devices
@both_orientations
@pytest.mark.parametrize(("count", "rows"), [(2, 0), (131, 128)])
def test_stack_of_empty_and_of_many_matrices(device, transpose, count, rows):
    check_stack(device, uneven(count * rows, 128, torch.bfloat16).view(count, rows, 128).unbind(), transpose, False)


@on_both_devices
@both_orientations
@pytest.mark.parametrize(("power_of_two", "zero_scale"), [(False, 1e-10 / 448), (True, 2.0**-42)])
def test_zeros_with_a_single_one(device, transpose, power_of_two, zero_scale):
    x = torch.zeros(256, 256, dtype=torch.bfloat16)
    x[3, 5] = 1
    codes, scales = check_stack(device, [x], transpose, power_of_two)
    assert codes.float().isfinite().all()
    assert scales.flatten()[1:].tolist() == pytest.approx([zero_scale] * 3, rel=1e-6, abs=0)
    check_split(device, x, [256], power_of_two)


@on_both_devices
@pytest.mark.parametrize("power_of_two", [False, True])
@pytest.mark.parametrize("value", [float("nan"), float("-inf")])
def test_a_value_that_is_not_finite_shows_in_its_scale(device, power_of_two, value):
    x = uneven(128, 256, torch.bfloat16).to(device)
    x[77, 131] = value
    codes, scales = moe_ops.fuse_stack_fp8_quant([x], power_of_two)
    assert scales.isfinite().tolist() == [[True, False]]
    assert codes.float()[77, 131].isnan()
    codes, scales = x.new_empty(256, 128, dtype=FP8), x.new_empty(1, 256, dtype=torch.float32)
    moe_ops.fuse_transpose_split_fp8_quant(x, None, [codes], [scales], [128], power_of_two)
    assert (~scales.isfinite()).nonzero().tolist() == [[0, 131]]


@requires_gpu
def test_tiles_beyond_two_billion_elements():
    require_gpu_memory(9)
    rows, width = 2**18 + 1024, 8192
    corner = uneven(128, 128, torch.bfloat16)
    x = torch.zeros(rows, width, dtype=corner.dtype, device="cuda")
    x[-128:, -128:] = corner
    for transpose, operator in enumerate([moe_ops.fuse_stack_fp8_quant, moe_ops.fuse_stack_transpose_fp8_quant]):
        codes, scales = operator([x])
        assert_same((codes[-128:, -128:], scales[-1:, -1:]), reference.stack_quant([corner], transpose, False))
    scales = torch.empty(rows // 128, width, device="cuda")
    moe_ops.fuse_transpose_split_fp8_quant(x, None, [codes], [scales], [rows])
    expected = reference.transpose_split_quant(corner, None, [128], False)
    assert_same(([codes[-128:, -128:]], [scales[-1:, -128:]]), expected)
