import pytest
import torch

import moe_ops
from tests.python.moe_ops import reference
from tests.python.moe_ops.helpers import assert_rounded_once, assert_same, each_float, each_layout, guarded, normal
from tests.support.gpu import on_both_devices, require_gpu_memory, requires_gpu


def inputs(rows, width, dtype, device, scale_dtype=torch.float32):
    return (
        normal(rows, 2 * width, dtype=dtype, device=device) * 2,
        normal(rows, dtype=scale_dtype, device=device),
        normal(rows, width, dtype=dtype, device=device, seed=1),
    )


def by_autograd(x, scale, g):
    x, scale = x.cpu().float().requires_grad_(), scale.cpu().float().requires_grad_()
    y = reference.swiglu(x, scale)
    return y, *torch.autograd.grad(y, (x, scale), g.cpu().float())


def check_all_three(x, scale, g):
    y, dx, dscale = by_autograd(x, scale, g)
    assert_rounded_once(guarded(moe_ops.fused_swiglu_scale, x, scale), y, x.dtype)
    actual_dx, actual_dscale = guarded(moe_ops.fused_swiglu_scale_bwd, x, scale, g)
    assert_rounded_once(actual_dx, dx, x.dtype)
    assert_rounded_once(actual_dscale, dscale, scale.dtype, atol=1e-3)
    assert_rounded_once(guarded(moe_ops.fused_swiglu_bwd, g, x), by_autograd(x, torch.ones_like(scale), g)[1], x.dtype)


@on_both_devices
@each_float
@pytest.mark.parametrize(
    ("rows", "width"), [(0, 8), (3, 0), (1, 1), (5, 3), (9, 64), (7, 1000), (3, 1031), (6, 2048), (5, 7168), (65537, 3)]
)
def test_forward_and_gradients(device, dtype, rows, width):
    check_all_three(*inputs(rows, width, dtype, device))


@on_both_devices
@each_float
def test_the_scale_and_its_gradient_have_a_dtype_and_shape_of_their_own(device, dtype):
    x, scale, g = inputs(6, 40, torch.bfloat16, device, dtype)
    check_all_three(x, scale[:, None], g)


@on_both_devices
@each_layout
@pytest.mark.parametrize("which", range(3))
def test_any_layout_of_each_argument(device, layout, which):
    arguments = list(inputs(5, 2048, torch.bfloat16, device))
    arguments[which] = layout(arguments[which])
    check_all_three(*arguments)


@on_both_devices
def test_leading_dimensions_are_rows(device):
    x, scale, g = inputs(6, 16, torch.float16, device)
    folded = x.view(2, 3, 32)
    assert_same(moe_ops.fused_swiglu_scale(folded, scale), moe_ops.fused_swiglu_scale(x, scale).view(2, 3, 16))
    assert_same(moe_ops.fused_swiglu_bwd(g.view(2, 3, 16), folded), moe_ops.fused_swiglu_bwd(g, x).view(2, 3, 32))


@on_both_devices
def test_extreme_gates_give_finite_results(device):
    gates = torch.tensor([-3e4, -200, -88.5, -87, -1e-30, 0, 90, 3e4], device=device)
    x = torch.cat([gates, torch.ones_like(gates)])[None]
    check_all_three(x, torch.ones(1, device=device), torch.ones(1, 8, device=device))


@on_both_devices
@pytest.mark.parametrize("wanted", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("rows", [0, 5])
def test_autograd(device, wanted, rows):
    *leaves, g = inputs(rows, 24, torch.float32, device)
    expected = by_autograd(*(leaf.clone() for leaf in leaves), g)[1:]
    for i in wanted:
        leaves[i].requires_grad_()
    moe_ops.fused_swiglu_scale(*leaves).backward(g)
    for i in wanted:
        assert_rounded_once(leaves[i].grad, expected[i], torch.float32)


def test_the_benchmarks_closed_form_is_the_gradient():
    x, scale, g = inputs(4, 16, torch.float32, "cpu")
    torch.testing.assert_close(reference.swiglu_backward(x, scale, g), by_autograd(x.clone(), scale.clone(), g)[1:])


@requires_gpu
def test_rows_beyond_two_billion_elements():
    require_gpu_memory(13)
    rows, width = 262145, 4096
    x = torch.zeros(rows, 2 * width, dtype=torch.bfloat16, device="cuda")
    scale = torch.ones(rows, device="cuda")
    x[-2:], scale[-2:], _ = inputs(2, width, x.dtype, "cuda")

    y = moe_ops.fused_swiglu_scale(x, scale)
    expected = by_autograd(x[-2:], scale[-2:], y[-2:])
    assert_rounded_once(y[-2:], expected[0], x.dtype)
    dx, dscale = moe_ops.fused_swiglu_scale_bwd(x, scale, y)
    assert_rounded_once(dx[-2:], expected[1], x.dtype, atol=1e-4)
    assert_rounded_once(dscale[-2:], expected[2], torch.float32)
    codes, scales = moe_ops.fuse_weighted_swiglu_fp8_quant(x, scale)
    assert_same((codes[-2:], scales[-2:]), moe_ops.fuse_weighted_swiglu_fp8_quant(x[-2:], scale[-2:]))
