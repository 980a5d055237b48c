"""Every operator under torch.compile, in CUDA graphs and on side streams."""

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._pytree import tree_leaves, tree_map_only

import moe_ops
from tests.python.moe_ops.calls import ON_CPU_TOO, OPERATORS, WAIT_FOR_THE_GPU, arguments, each_operator, results
from tests.python.moe_ops.helpers import assert_same
from tests.support.gpu import capture, delay_stream, requires_gpu

wherever_it_runs = pytest.mark.parametrize(
    ("name", "device"),
    [(name, "cpu") for name in ON_CPU_TOO] + [pytest.param(name, "cuda", marks=requires_gpu) for name in OPERATORS],
)


def eager(name, device, seed=0):
    return results(getattr(moe_ops, name), arguments(name, device, seed))


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def overwrite(given, other):
    for target, source in zip(tree_leaves(given), tree_leaves(other), strict=True):
        if torch.is_tensor(target):
            target.copy_(source)


@wherever_it_runs
@pytest.mark.parametrize("dynamic", [False, True])
def test_compiled_without_a_graph_break(name, device, dynamic):
    assert_same(
        results(compiled(getattr(moe_ops, name), dynamic=dynamic), arguments(name, device)), eager(name, device)
    )


@pytest.mark.parametrize(
    ("name", "device"),
    [
        ("fused_swiglu_scale", "cpu"),
        pytest.param("filter_scores", "cuda", marks=requires_gpu),
        pytest.param("fused_apply_rotary_pos_emb_vision", "cuda", marks=requires_gpu),
    ],
)
def test_compiled_gradient(name, device):
    first, second = arguments(name, device).values()
    first.requires_grad_()
    operator = getattr(moe_ops, name)
    actual, expected = (
        torch.autograd.grad(function(first, second).square().sum(), first)
        for function in (compiled(operator), operator)
    )
    assert_same(actual, expected)


def test_quantizing_a_parameter_records_no_gradient():
    weight = torch.nn.Parameter(torch.ones(128, 128, dtype=torch.bfloat16))
    for operator in moe_ops.fuse_stack_fp8_quant, compiled(moe_ops.fuse_stack_fp8_quant):
        assert not any(tensor.requires_grad for tensor in operator([weight]))


@wherever_it_runs
def test_traced_shapes_are_the_real_ones(name, device):
    mode = FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True)
    given = tree_map_only(torch.Tensor, mode.from_tensor, arguments(name, device))
    with mode:
        fakes = results(getattr(moe_ops, name), given)
    for fake, real in zip(fakes, eager(name, device), strict=True):
        assert (fake.dtype, fake.device, fake.ndim) == (real.dtype, real.device, real.ndim)
        if all(isinstance(size, int) for size in fake.shape):
            assert (fake.shape, fake.is_contiguous()) == (real.shape, real.is_contiguous())
        else:
            assert name in WAIT_FOR_THE_GPU


def test_opcheck():
    x, scale = (tensor.requires_grad_() for tensor in arguments("fused_swiglu_scale", "cpu").values())
    assert set(torch.library.opcheck(torch.ops.moe_ops.swiglu_scale.default, (x, scale)).values()) == {"SUCCESS"}


@requires_gpu
@pytest.mark.parametrize("name", sorted(set(OPERATORS) - set(WAIT_FOR_THE_GPU)))
def test_a_graph_replays_with_new_inputs(name):
    given = arguments(name, "cuda")
    graph, outputs = capture(lambda: results(getattr(moe_ops, name), given))
    overwrite(given, arguments(name, "cuda", seed=1))
    graph.replay()
    assert_same(outputs, eager(name, "cuda", seed=1))


@requires_gpu
@each_operator
def test_work_is_on_the_current_stream(name):
    given, late, expected = arguments(name, "cuda"), arguments(name, "cuda", seed=1), eager(name, "cuda", seed=1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        delay_stream()
        overwrite(given, late)
        assert_same(results(getattr(moe_ops, name), given), expected)
