"""Every operator once, forward and backward, for compute-sanitizer. `python -m tests.gpu_suite` runs it there."""

import pytest
import torch

from tests.python.common.calls import CALLS, CPU_ONLY
from tests.python.moe_ops.helpers import assert_same
from tests.support.gpu import requires_gpu


def step(call, rows):
    given = call.arguments("cuda", rows)
    leaves = [given[name].requires_grad_() for name in call.differentiable]
    results = call.results(given)
    return [*results, *(torch.autograd.grad(results[0], leaves, torch.ones_like(results[0])) if leaves else [])]


@requires_gpu
@pytest.mark.parametrize("call", [call for call in CALLS if call.name not in CPU_ONLY], ids=lambda call: call.name)
@pytest.mark.parametrize("rows", [1, 29])
def test_a_call_repeats_its_bytes(call, rows):
    assert_same(step(call, rows), step(call, rows))
