"""A compiled or traced call takes and refuses the same arguments as an eager one, and gives the same shapes."""

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._pytree import tree_map_only

import moe_ops
from grouped_gemm import ops
from tests.python.common.calls import BF16, CALLS, CPU_ONLY, each_call, product, wherever_it_runs
from tests.python.moe_ops.helpers import assert_same, normal
from tests.support.gpu import requires_gpu


def other_spellings(value):
    """Values to try in the place of a number or flag. Some mean the same, and the rest are mistakes."""
    if isinstance(value, bool):
        return [int(value), np.bool_(value), 2, "yes", 1.0]
    if isinstance(value, int):
        return [np.int64(value), True, float(value), -(2**40), 2**70]
    if isinstance(value, float):
        return [int(value), np.float32(value), "1"]
    return ["float32"] if isinstance(value, torch.dtype) else []


def spoiled(tensor):
    return [tensor.double(), tensor[None], torch.cat([tensor, tensor], -1)[..., 1:], 3]


def outcome(call, given, function=None):
    try:
        results = call.results(given, function)
    except (TypeError, ValueError) as error:
        return type(error)
    return [(x.dtype, None if call.waits else tuple(x.shape)) for x in results]


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, backend="aot_eager", **options)


@wherever_it_runs()
def test_fake_tensors_meet_the_same_checks_and_shapes(call, device):
    for name, value in call.arguments(device).items():
        for other in [value, *(spoiled(value) if torch.is_tensor(value) else other_spellings(value))]:
            given = call.arguments(device) | {name: other}
            mode = FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True)
            fakes = tree_map_only(torch.Tensor, mode.from_tensor, given)
            with mode:
                traced = outcome(call, fakes)
            assert traced == outcome(call, given), (name, other)


@wherever_it_runs()
def test_a_compiled_call_takes_the_same_numbers_and_flags(call, device):
    # One argument of each type is enough here, since the test above tries them all.
    numbers = {type(value): name for name, value in call.arguments(device).items() if type(value) in (bool, int, float)}
    for name in numbers.values():
        for other in other_spellings(call.arguments(device)[name])[:3]:
            expected = outcome(call, call.arguments(device) | {name: other})
            assert outcome(call, call.arguments(device) | {name: other}, compiled(call.function)) == expected, other


@each_call
def test_one_graph_gives_the_right_shapes_for_any_number_of_rows(call):
    if call.waits:
        pytest.skip("its shapes depend on the data")

    def shaped_like_the_results(given):
        # The compiled program makes these from the traced formulas, not from the real results.
        return [torch.zeros(result.shape, device="meta") for result in call.results(given)]

    device = "cpu" if call.on_cpu else "meta"
    function = compiled(shaped_like_the_results, fullgraph=True, dynamic=True)
    # Lists of chunks change their length with the rows.
    later = "default" if "seq_subbatch" in call.name else "fail_on_recompile"
    for rows, stance in [(27, "default"), (42, later)]:
        given = call.arguments(device, rows)
        expected = [result.shape for result in call.results(given)]
        with torch.compiler.set_stance(stance):
            assert [result.shape for result in function(given)] == expected


def test_sizes_that_depend_on_the_data_can_be_traced():
    def masked(x, scale):
        return moe_ops.fused_swiglu_scale(x[scale > 0], scale[scale > 0]) * 2

    x, scale = normal(9, 16), normal(9)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert_same(compiled(masked, fullgraph=True)(x, scale), masked(x, scale))


@requires_gpu
@pytest.mark.parametrize("call", [c for c in CALLS if c.name not in CPU_ONLY], ids=lambda call: call.name)
def test_reduce_overhead_gives_the_eager_results(call):
    torch.compiler.reset()
    function = torch.compile(call.function, mode="reduce-overhead")
    for _ in range(3):  # it warms up, records and replays
        assert_same(call.results(call.arguments("cuda"), function), call.results(call.arguments("cuda")))


@requires_gpu
@pytest.mark.parametrize(("device", "backend"), [("cpu", ""), ("cpu", "cublas"), ("cuda", "cublas"), ("cuda", "")])
def test_reduce_overhead_sees_new_group_sizes(device, backend, monkeypatch):
    monkeypatch.setenv("GROUPED_GEMM_BACKEND", backend)
    torch.compiler.reset()
    a, b = (product(64)[name].cuda() for name in "ab")
    function = torch.compile(lambda a, b, sizes: ops.gmm(a * 2, b, sizes), mode="reduce-overhead")
    for first in (8, 17, 26, 35):
        sizes = torch.tensor([first, 64 - first], device=device)
        assert_same(function(a, b, sizes), ops.gmm(a * 2, b, sizes))


@requires_gpu
@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_product_follows_autocast(is_compiled):
    given = product(24)
    a, b, sizes = given["a"].cuda(), given["b"].cuda(), given["batch_sizes"]
    weights = b.float().requires_grad_()
    with torch.autocast("cuda", BF16):
        c = (compiled(ops.gmm, fullgraph=True) if is_compiled else ops.gmm)(a.float(), weights, sizes)
    assert_same(c, ops.gmm(a, b, sizes))
    assert torch.autograd.grad(c.sum(), weights)[0].dtype == torch.float32
