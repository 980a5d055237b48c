import pytest
import torch

from moe_ops import fused_apply_rotary_pos_emb_vision as rotary
from tests.python.moe_ops import reference
from tests.python.moe_ops.helpers import assert_rounded_once, each_float, each_layout, guarded, normal
from tests.support.gpu import requires_gpu

pytestmark = requires_gpu


def angles_for(x, dtype=torch.float32):
    return normal(x.shape[-3], x.shape[-1] // 2, dtype=dtype, device="cuda", seed=1) * 100


@each_float
@pytest.mark.parametrize("shape", [(0, 2, 8), (0, 3, 2, 8), (5, 3, 2), (9, 16, 80), (2, 7, 3, 72), (70000, 1, 4)])
def test_forward_and_backward(dtype, shape):
    x, g = normal(*shape, dtype=dtype, device="cuda"), normal(*shape, dtype=dtype, device="cuda", seed=2)
    freqs = angles_for(x)
    exact_x = x.float().clone().requires_grad_()
    exact = reference.rotary(exact_x, freqs)
    assert_rounded_once(guarded(rotary, x, freqs), exact, dtype)

    rotary(x.requires_grad_(), freqs.requires_grad_()).backward(g)
    assert_rounded_once(x.grad, torch.autograd.grad(exact, exact_x, g.float())[0], dtype)
    assert freqs.grad is None


@each_float
@each_layout
def test_any_layout_and_dtype_of_angles(dtype, layout):
    x = normal(2, 5, 3, 32, dtype=torch.bfloat16, device="cuda")
    freqs = angles_for(x, dtype)
    assert_rounded_once(guarded(rotary, layout(x), layout(freqs)), reference.rotary(x, freqs), x.dtype)


def test_a_slice_of_fused_projections():
    x = normal(2, 5, 3, 4, 32, device="cuda")[:, :, 1]
    assert_rounded_once(guarded(rotary, x, angles_for(x)), reference.rotary(x, angles_for(x)), x.dtype)
