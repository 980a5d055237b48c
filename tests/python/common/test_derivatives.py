"""A derivative is right or raises, in every order and in forward mode, unless it is documented not to exist."""

import pytest
import torch
from torch.autograd import forward_ad

from tests.python.common.calls import CALLS, wherever_it_runs
from tests.python.moe_ops.helpers import normal

each_differentiable = pytest.mark.parametrize(
    "call", [call for call in CALLS if call.differentiable], ids=lambda call: call.name
)


def gradient(call, given, name, value):
    """That of half the sum of squares, which has a second derivative even where the operator is linear."""
    loss = call.results(given | {name: value})[0].float().square().sum() / 2
    return torch.autograd.grad(loss, value, create_graph=True)[0]


@wherever_it_runs(lambda call: call.differentiable)
def test_a_second_derivative_is_right_or_raises(call, device):
    given = call.arguments(device)
    for name in call.differentiable:
        x = given[name].detach().requires_grad_()
        direction = normal(*x.shape, dtype=x.dtype, device=device, seed=1)
        first = gradient(call, given, name, x)
        try:
            # The second term gives autograd a path even if the operator's has been dropped.
            (second,) = torch.autograd.grad((first * direction).sum() + (0 * x).sum(), x)
        except RuntimeError as error:
            assert "has no derivative" in str(error)
            continue
        step = 1e-2 if x.dtype == torch.float32 else 0.5
        ahead, behind = (gradient(call, given, name, x + sign * step * direction).float() for sign in (1, -1))
        expected = (ahead - behind) / (2 * step)
        assert (second - expected).norm() < 0.05 * expected.norm(), name


@each_differentiable
def test_a_tangent_raises(call):
    given = call.arguments("cpu")
    for name in call.differentiable:
        x = given[name]

        def function(value, name=name):
            return call.results(given | {name: value})[0]

        with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="no forward-mode derivative"):
            function(forward_ad.make_dual(x, torch.ones_like(x)))
        with pytest.raises(NotImplementedError, match="no forward-mode derivative"):
            torch.func.jvp(function, (x,), (torch.ones_like(x),))


@wherever_it_runs(lambda call: not call.differentiable)
def test_results_without_a_gradient_are_constants(call, device):
    given = call.arguments(device)
    for name, value in given.items():
        if name not in call.written and torch.is_tensor(value) and value.is_floating_point():
            value.requires_grad_()
    assert not any(result.requires_grad for result in call.results(given))


def float_targets(call, given):
    """Yield the list or dict, and the key in it, of each float tensor that the call writes."""
    for name in call.written:
        holder, key = (given[name], -1) if isinstance(given[name], list) else (given, name)
        if holder[key].dtype in (torch.float32, torch.bfloat16):
            yield holder, key


def writes_floats(call):
    return any(float_targets(call, call.arguments("cpu")))


@wherever_it_runs(writes_floats)
@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_a_write_leaves_no_stale_history(call, device, compiled):
    given = call.arguments(device)
    ((holder, key),) = float_targets(call, given)

    def overwrite(leaf):
        holder[key] = leaf * 2
        call.function(**given)
        return holder[key]

    torch.compiler.reset()
    leaf = holder[key].requires_grad_()
    with pytest.raises((ValueError, RuntimeError), match=r"must not require grad|has no derivative"):
        (torch.compile(overwrite, backend="aot_eager") if compiled else overwrite)(leaf).sum().backward()
    assert leaf.grad is None


@wherever_it_runs(writes_floats)
def test_autograd_notices_a_write_to_a_saved_tensor(call, device):
    given = call.arguments(device)
    ((holder, key),) = float_targets(call, given)
    loss = (torch.ones_like(holder[key], requires_grad=True) * holder[key]).sum()
    call.function(**given)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("call", list(filter(writes_floats, CALLS)), ids=lambda call: call.name)
def test_a_write_leaves_no_stale_tangent(call):
    given = call.arguments("cpu")
    ((holder, key),) = float_targets(call, given)
    with forward_ad.dual_level():
        holder[key] = forward_ad.make_dual(holder[key], torch.ones_like(holder[key]))
        with pytest.raises(NotImplementedError, match="no forward-mode derivative"):
            call.function(**given)
