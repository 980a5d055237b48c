"""Every tensor argument counts, not only the first."""

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.distributed._functional_collectives import AsyncCollectiveTensor
from torch.utils._pytree import tree_leaves

from tests.python.common.calls import each_call, wherever_it_runs, with_each_tensor
from tests.python.moe_ops.helpers import assert_same


def second_half(tensor, wrap):
    """The same values at an offset, inside what `wrap` makes of a tensor that holds them twice."""
    return wrap(torch.stack([tensor, tensor]))[1]


def freed(tensor):
    """As the slice of a sharded parameter is between its uses."""
    view = second_half(tensor, lambda both: both)
    view.untyped_storage().resize_(0)
    return view


def unwrapped(tensors):
    return [tensor.wait() if isinstance(tensor, AsyncCollectiveTensor) else tensor for tensor in tensors]


def refusal(call, given):
    """The error of a call. It keeps no traceback, since printing a tensor without memory would crash."""
    try:
        call.function(**given)
    except (TypeError, ValueError, RuntimeError, AssertionError) as error:
        return str(error)
    return "accepted"


@wherever_it_runs()
def test_a_sliced_wrapper_gives_the_plain_result(call, device):
    expected = call.results(call.arguments(device))
    for _, given in with_each_tensor(call, device, lambda x: second_half(x, AsyncCollectiveTensor)):
        assert_same(unwrapped(call.results(given)), expected)


@each_call
def test_a_slice_of_freed_memory_is_refused(call):
    for name, given in with_each_tensor(call, "cpu", freed):
        error = refusal(call, given)
        assert "without memory" in error or "must be a dense tensor" in error, name


@each_call
def test_a_meta_tensor_beside_real_ones_is_refused(call):
    if sum(map(torch.is_tensor, tree_leaves(call.arguments("cpu")))) == 1:
        pytest.skip("takes one tensor")
    for name, given in with_each_tensor(call, "cpu", lambda x: x.to("meta")):
        error = refusal(call, given)
        assert "must be on the device of" in error, name
        assert "meta" in error


@each_call
def test_a_fake_tensor_beside_real_ones_is_refused(call):
    if sum(map(torch.is_tensor, tree_leaves(call.arguments("cpu")))) == 1:
        pytest.skip("takes one tensor")
    for name, given in with_each_tensor(call, "cpu", FakeTensorMode().from_tensor):
        assert "FakeTensor" in refusal(call, given), name


@wherever_it_runs()
def test_no_rows_give_the_usual_results_and_gradients(call, device):
    usual, given = call.results(call.arguments(device)), call.arguments(device, rows=0)
    leaves = [given[name].requires_grad_() for name in call.differentiable]
    results = call.results(given)
    assert [(x.ndim, x.dtype) for x in results] == [(x.ndim, x.dtype) for x in usual]
    if leaves:
        for leaf, gradient in zip(leaves, torch.autograd.grad(results[0].sum(), leaves), strict=True):
            assert gradient.shape == leaf.shape
            assert not gradient.any()
