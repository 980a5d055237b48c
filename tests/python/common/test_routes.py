"""A call goes around torch's dispatcher, unless something that is switched on in its thread must see it."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from moe_ops import _swiglu

X, SCALE = torch.ones(2, 8), torch.ones(2)


class Passing(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return operator(*args, **(kwargs or {}))


def is_direct():
    return _swiglu._swiglu_scale.run_if_plain((X, SCALE), True) is not NotImplemented


def under_a_mode(function):
    with Passing():
        function(X)


@pytest.mark.parametrize("state", [contextlib.nullcontext, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "intercept",
    [
        under_a_mode,
        lambda function: torch.jit.trace(function, X, check_trace=False),
        lambda function: torch.func.vmap(function)(X),
    ],
    ids=["mode", "tracer", "functorch"],
)
def test_an_interceptor_counts_in_its_own_thread_while_it_is_on(intercept, state):
    seen = []

    def look(x):
        with ThreadPoolExecutor(1) as other:
            seen.append((is_direct(), other.submit(is_direct).result()))
        return x + 1

    with state():
        look(X)
        intercept(look)
        look(X)
    assert seen == [(True, True), (False, True), (True, True)]
