"""Shapes without data, and torch.compile."""

from types import SimpleNamespace

import pytest
import torch

from examples import moe_layer
from grouped_gemm import _gmm, _native, _route, backend, ops
from tests.python.grouped_gemm.layers import random_layer
from tests.support.gpu import capture, requires_gpu
from tests.support.process import check_script


def meta(*shape, dtype=torch.bfloat16):
    return torch.empty(shape, dtype=dtype, device="meta", requires_grad=dtype.is_floating_point)


def describe(*tensors):
    return [(tuple(tensor.shape), tensor.dtype) for tensor in tensors]


@pytest.mark.parametrize("trans_b", [False, True])
def test_shapes_of_gmm(trans_b):
    a, b = meta(10, 16), meta(3, 24, 16) if trans_b else meta(3, 16, 24)
    c = ops.gmm(a, b, torch.tensor([1, 2, 3]), trans_b)
    assert describe(c) == [((10, 24), torch.bfloat16)]
    assert describe(*torch.autograd.grad(c.sum(), [a, b])) == describe(a, b)


def test_shapes_of_the_backend():
    sizes, given = meta(3, dtype=torch.int32), meta(3, 16, 24)
    c = backend.gmm(meta(10, 16), meta(10, 24), sizes, trans_a=True)
    assert describe(c) == describe(given)
    assert not c.requires_grad
    assert backend.gmm(meta(10, 16), meta(10, 24), sizes, trans_a=True, c=given) is given
    cost = meta(4, 2, dtype=torch.float32)
    assert backend.sinkhorn(cost) is cost


@pytest.mark.parametrize(("num_out_tokens", "kept"), [(None, 20), (-1, 20), (7, 7), (25, 25)])
def test_shapes_of_the_permutations(num_out_tokens, kept):
    x, probs = meta(10, 16), meta(10, 2, dtype=torch.float32)
    rows, row_id_map = ops.permute(x, meta(10, 2, dtype=torch.int32), num_out_tokens)
    assert describe(rows, row_id_map) == [((kept, 16), torch.bfloat16), ((20,), torch.int32)]
    assert describe(ops.unpermute(rows[:20], row_id_map)) == describe(rows[:20])
    out = ops.unpermute(rows, row_id_map, probs)
    assert describe(out, *torch.autograd.grad(out.sum(), [x, probs])) == describe(x, x, probs)


@pytest.mark.parametrize(
    ("capability", "accumulate", "capturable"), [(9, True, True), (10, False, True), (10, True, False)]
)
def test_accumulation_stays_out_of_graphs_where_it_takes_cublas(monkeypatch, capability, accumulate, capturable):
    monkeypatch.setattr(_native, "gpu_has_own_kernel", lambda ordinal: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda ordinal: (capability, 0))
    tensor = SimpleNamespace(is_cuda=True, ndim=2, shape=(8, 8), device=torch.device("cuda", 0))
    assert _gmm.gmm.capturable(tensor, tensor, tensor, True, False, tensor, accumulate) is capturable


def test_the_route_is_a_constant_of_a_compiled_call():
    choose = torch.compile(lambda x: x + _route.has_own_kernel(0, True), fullgraph=True, backend="eager")
    assert choose(torch.zeros(())) == _route.has_own_kernel(0, True)


def test_the_package_does_not_import_the_compiler():
    check_script("import sys, grouped_gemm; assert 'torch._dynamo' not in sys.modules")


def layer_inputs(tokens, device):
    with torch.device(device):
        shapes = [(tokens, 64), (4, 64, 96), (4, 48, 64)]
        leaves = [*(torch.randn(shape).bfloat16() / 4 for shape in shapes), torch.rand(tokens, 2)]
        return [leaf.requires_grad_() for leaf in leaves], torch.randint(4, (tokens, 2), dtype=torch.int32)


def step(layer, leaves, ids):
    out = layer(*leaves, ids)
    return out, *torch.autograd.grad(out.sum(), leaves)


def test_a_layer_traces_as_one_graph_for_any_number_of_tokens():
    torch.compiler.reset()
    layer = torch.compile(moe_layer.moe_layer, fullgraph=True, dynamic=True, backend="aot_eager")
    for tokens, stance in [(37, "default"), (91, "fail_on_recompile")]:
        leaves, ids = layer_inputs(tokens, "meta")
        with torch.compiler.set_stance(stance):
            assert describe(*step(layer, leaves, ids)) == describe(leaves[0], *leaves)


@requires_gpu
def test_a_compiled_layer_matches_eager():
    torch.compiler.reset()
    inputs = layer_inputs(100, "cuda")
    compiled = step(torch.compile(moe_layer.moe_layer, fullgraph=True), *inputs)
    for got, want in zip(compiled, step(moe_layer.moe_layer, *inputs), strict=True):
        # The compiled activation rounds less often.
        assert (got - want).norm() < 0.01 * want.norm()


@requires_gpu
def test_compiled_writes_in_place():
    def write(cost, a, b, sizes, c):
        return ops.sinkhorn_kernel(cost), backend.gmm(a, b, sizes, c=c)

    with torch.device("cuda"):
        matrices = [torch.randn(shape).half() for shape in [(8, 8), (1, 8, 8), (8, 8)]]
        eager = [torch.randn(16, 4), *matrices[:2], torch.tensor([8]), matrices[2]]
    compiled = [tensor.clone() for tensor in eager]
    torch.testing.assert_close(torch.compile(write, fullgraph=True)(*compiled), write(*eager), rtol=0, atol=0)
    torch.testing.assert_close(compiled, eager, rtol=0, atol=0)


@requires_gpu
def test_a_training_step_in_a_cuda_graph(cutlass_route):
    leaves, ids = layer_inputs(100, "cuda")

    def run():
        return [result.detach() for result in step(moe_layer.moe_layer, leaves, ids)]

    graph, results = capture(run)
    ids.random_(3)
    graph.replay()
    torch.testing.assert_close(results, run(), rtol=0, atol=0)


@requires_gpu
def test_registrations_agree_with_the_kernels():
    (x, w, _, probs), ids = layer_inputs(10, "cuda")
    rows, row_id_map = ops.permute(x.detach(), ids)
    registered = torch.ops.grouped_gemm
    for operator, arguments in [
        (registered.gmm_v2, (x, w, torch.tensor([1, 0, 4, 5]).cuda(), False, False, None, False)),
        (registered.permute, (x, ids, 15)),
        (registered.unpermute, (rows.requires_grad_(), row_id_map, probs, 10, 2)),
        (registered.sinkhorn_into, (probs.detach(), 1e-4, 10)),
    ]:
        torch.library.opcheck(operator, arguments)


@requires_gpu
def test_registrations_of_the_layer_agree_with_the_kernels():
    x, ids, probs, w_up, w_down = random_layer(10, 4, 2, 64, 32).values()
    arguments = x.requires_grad_(), ids, probs, w_up.requires_grad_(), w_down, None, None
    torch.library.opcheck(torch.ops.grouped_gemm.moe, arguments)
    torch.library.opcheck(torch.ops.grouped_gemm.moe_up, arguments)


@requires_gpu
def test_the_example(route, capsys):
    moe_layer.main()
    assert capsys.readouterr().out.count("relative error") == 5
