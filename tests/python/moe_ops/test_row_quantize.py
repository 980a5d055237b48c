import pytest
import torch

from moe_ops import quantize_fp8
from tests.python.moe_ops import reference
from tests.python.moe_ops.helpers import assert_same, each_float, each_layout, guarded, uneven
from tests.support.gpu import on_both_devices

pytestmark = on_both_devices


@each_float
@pytest.mark.parametrize("power_of_two", [False, True])
@pytest.mark.parametrize(("rows", "width"), [(0, 128), (2, 0), (5, 8), (9, 130), (3, 1029), (33, 2048), (65537, 3)])
def test_codes_and_scales_are_exact(device, dtype, power_of_two, rows, width):
    x = uneven(rows, width, dtype)
    assert_same(guarded(quantize_fp8, x.to(device), power_of_two), reference.quantize_rows(x.float(), power_of_two))


@each_layout
def test_any_layout(device, layout):
    x = uneven(9, 256, torch.bfloat16)
    assert_same(guarded(quantize_fp8, layout(x.to(device))), reference.quantize_rows(x.float(), False))


def test_ue8m0_packs_the_power_of_two_scales_by_columns(device):
    x = uneven(7, 1024, torch.bfloat16)
    codes, packed = guarded(quantize_fp8, x.to(device), False, True)
    expected_codes, scales = reference.quantize_rows(x.float(), True)
    assert_same([codes, packed[:7]], [expected_codes, reference.pack_ue8m0(scales)])
    assert (packed.shape, packed.stride()) == ((8, 2), (1, 8))
    with pytest.raises(ValueError, match="a row of x must be a multiple of 512"):
        quantize_fp8(x[:, :128].to(device), use_ue8m0=True)
