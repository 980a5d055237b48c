import pytest
import torch

from moe_ops import fuse_weighted_swiglu_fp8_quant as quantize
from tests.python.moe_ops import reference
from tests.python.moe_ops.helpers import assert_same, assert_within_a_step, each_half, each_layout, guarded, normal
from tests.support.gpu import on_both_devices

pytestmark = on_both_devices

both_scalings = pytest.mark.parametrize("power_of_two", [False, True])


def check(x, prob, power_of_two):
    expected = reference.quantize_rows(reference.swiglu(x.cpu(), None if prob is None else prob.cpu()), power_of_two)
    codes, scales = guarded(quantize, x, prob, power_of_two, False)
    assert scales.is_contiguous()
    assert scales.shape == expected[1].shape
    assert_within_a_step(codes, scales, *expected)


@each_half
@both_scalings
@pytest.mark.parametrize(
    ("rows", "width"), [(0, 128), (2, 0), (5, 8), (7, 128), (9, 130), (6, 392), (3, 1029), (33, 2048), (5, 7168)]
)
def test_codes_and_scales(device, dtype, power_of_two, rows, width):
    check(normal(rows, 2 * width, dtype=dtype, device=device), normal(rows, 1, device=device), power_of_two)


@each_layout
def test_any_layout_without_prob(device, layout):
    check(layout(normal(9, 512, dtype=torch.bfloat16, device=device)), None, False)


def test_the_last_of_65537_narrow_rows_is_written(device):
    check(normal(65537, 6, dtype=torch.bfloat16, device=device), None, False)


@both_scalings
def test_codes_are_exact_where_the_sigmoid_is_one(device, power_of_two):
    # The products have more bits than bfloat16, so rounding them before quantizing would show too.
    gates = 32 + 8 * normal(64, 384, seed=1).abs()
    x, prob = torch.cat([gates, normal(64, 384)], 1).bfloat16(), normal(64)
    expected = reference.quantize_rows(reference.swiglu(x, prob), power_of_two)
    assert_same(guarded(quantize, x.to(device), prob.to(device), power_of_two, False), expected)


@both_scalings
def test_a_row_with_prob_zero_has_zero_codes_and_scale_one(device, power_of_two):
    prob = torch.tensor([1.0, 0.0], device=device)
    codes, scales = quantize(normal(2, 512, dtype=torch.bfloat16, device=device), prob, power_of_two, False)
    assert codes[1].float().eq(0).all()
    assert scales[1].tolist() == [1, 1]


@both_scalings
def test_a_nan_spoils_its_block_and_no_other(device, power_of_two):
    x = normal(1, 512, dtype=torch.bfloat16, device=device)
    x[0, 200] = float("nan")
    codes, scales = quantize(x, None, power_of_two, False)
    assert scales.isnan().tolist() == [[False, True]]
    assert codes.float().isnan().tolist() == [[False] * 128 + [True] * 128]


@pytest.mark.parametrize("rows", [0, 1, 4, 7, 130])
@pytest.mark.parametrize("width", [512, 1536])
def test_ue8m0_packs_the_power_of_two_scales_by_columns(device, rows, width):
    x, prob = normal(rows, 2 * width, dtype=torch.bfloat16, device=device), normal(rows, device=device).exp() ** 4
    codes, packed = guarded(quantize, x, prob, False, True)
    expected_codes, scales = quantize(x, prob, True, False)
    padding = reference.round_up(rows, 4) - rows
    assert_same(codes, expected_codes)
    assert_same(packed, torch.nn.functional.pad(reference.pack_ue8m0(scales), (0, 0, 0, padding)))
    assert packed.T.is_contiguous()
