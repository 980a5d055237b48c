"""Paddle's CPU tensors give what torch's do."""

import pytest
import torch
from torch.utils._pytree import tree_map

import moe_ops
from tests.python.moe_ops.calls import ON_CPU_TOO, OPERATORS, arguments, results
from tests.python.moe_ops.helpers import assert_same
from tests.support.paddle_import import paddle


def to_paddle(value):
    if isinstance(value, torch.dtype):
        return getattr(paddle, str(value).removeprefix("torch."))
    return paddle.from_dlpack(value.detach().clone()) if torch.is_tensor(value) else value


def to_torch(tensor):
    assert isinstance(tensor, paddle.Tensor)
    return torch.from_dlpack(tensor.detach())


@pytest.mark.parametrize("name", ON_CPU_TOO)
def test_results_equal_those_for_torch(name):
    operator, given = getattr(moe_ops, name), arguments(name, "cpu")
    actual = [to_torch(tensor) for tensor in results(operator, tree_map(to_paddle, given))]
    expected = results(operator, given)
    assert_same(actual, expected)
    assert [tensor.is_contiguous() for tensor in actual] == [tensor.is_contiguous() for tensor in expected]


@pytest.mark.parametrize("name", sorted(set(OPERATORS) - set(ON_CPU_TOO)))
def test_the_others_get_as_far_as_the_device_check(name):
    with pytest.raises(ValueError, match="must be on a CUDA device"):
        getattr(moe_ops, name)(**tree_map(to_paddle, arguments(name, "cpu")))


@pytest.mark.parametrize("wanted", [(0,), (1,), (0, 1)])
def test_autograd(wanted):
    x, scale, g = arguments("fused_swiglu_scale_bwd", "cpu").values()
    leaves = [to_paddle(x), to_paddle(scale)]
    for i in wanted:
        leaves[i].stop_gradient = False
    moe_ops.fused_swiglu_scale(*leaves).backward(to_paddle(g))
    expected = moe_ops.fused_swiglu_scale_bwd(x, scale, g)
    assert_same([to_torch(leaves[i].grad) for i in wanted], [expected[i] for i in wanted])


def test_views_and_empty_tensors():
    x, scale = arguments("fused_swiglu_scale", "cpu").values()
    actual = moe_ops.fused_swiglu_scale(to_paddle(x)[1::2, 8:24], to_paddle(scale)[1::2])
    assert_same(to_torch(actual), moe_ops.fused_swiglu_scale(x[1::2, 8:24], scale[1::2]))
    codes, scales = moe_ops.fuse_weighted_swiglu_fp8_quant(paddle.empty([0, 512], "bfloat16"))
    assert (codes.shape, scales.shape) == ([0, 256], [0, 2])


def test_an_acc_that_wants_a_gradient_is_refused():
    given = tree_map(to_paddle, arguments("tokens_zip_unique_add", "cpu"))
    given["acc"].stop_gradient = False
    with pytest.raises(ValueError, match="acc must not require grad"):
        moe_ops.tokens_zip_unique_add(**given)


def test_frameworks_cannot_be_mixed():
    x, scale = arguments("fused_swiglu_scale", "cpu").values()
    with pytest.raises(TypeError, match="scale must be a torch tensor"):
        moe_ops.fused_swiglu_scale(x.requires_grad_(), to_paddle(scale))
