"""A few launches of every product and of the layer, for compute-sanitizer. `python -m tests.gpu_suite` runs them there.

Inputs and expected results are made on the CPU, so the sanitizer sees hardly any kernel but ours. Each product laps its
ring of stages, and has tiles that are whole, cut and empty.
"""

import pytest
import torch

from grouped_gemm import backend, moe, ops
from tests.python.grouped_gemm import reference
from tests.python.grouped_gemm.fp8_inputs import decoded, exact_fp8, wgrad_operands
from tests.python.grouped_gemm.inputs import assert_exact
from tests.python.grouped_gemm.layers import assert_near, exact_layer, limit_of, random_layer
from tests.support.gpu import requires_gpu

pytestmark = [requires_gpu, pytest.mark.usefixtures("cutlass_route")]

each_size = pytest.mark.parametrize("sizes", [[0] * 15 + [2], [3, 0, 18], [70] + [0] * 7, [330, 0, 17]], ids=str)


@each_size
@pytest.mark.parametrize("form", ["plain", "trans_b", "trans_a", "accumulate"])
def test_gmm(sizes, form):
    rows, flags = sum(sizes) + 2, {} if form == "plain" else {"trans_b" if form == "trans_b" else "trans_a": True}
    b_shape = {"plain": (len(sizes), 840, 136), "trans_b": (len(sizes), 136, 840)}.get(form, (rows, 136))
    a, b = (torch.randint(-4, 5, shape, dtype=torch.bfloat16) for shape in [(rows, 840), b_shape])
    exact = reference.gmm(a, b, sizes, **flags)
    if form == "accumulate":
        flags |= {"c": torch.zeros(exact.shape).cuda(), "accumulate": True}
    assert_exact(backend.gmm(a.cuda(), b.cuda(), torch.tensor(sizes).cuda(), **flags).cpu(), exact)


@pytest.mark.parametrize("flags", [{}, {"trans_b": True}, {"trans_a": True}], ids=str)
def test_more_tiles_than_the_gpu_takes_at_once(flags):
    """Each block then describes a new tile in the place of an old one."""
    sizes = [21] * 140
    a = torch.randint(-4, 5, (sum(sizes), 128), dtype=torch.bfloat16)
    b = torch.randint(-4, 5, a.shape if "trans_a" in flags else (len(sizes), 128, 128), dtype=torch.bfloat16)
    c = backend.gmm(a.cuda(), b.cuda(), torch.tensor(sizes).cuda(), **flags)
    assert_exact(c.cpu(), reference.gmm(a, b, sizes, **flags))


@each_size
def test_gmm_fp8(sizes):
    a, b = exact_fp8(sum(sizes) + 2, 1664, device="cpu"), exact_fp8(len(sizes), 384, 1664, block_rows=128, device="cpu")
    c = ops.gmm_fp8(*(tensor.cuda() for tensor in (*a, *b, torch.tensor(sizes))))
    assert_exact(c.cpu(), reference.gmm(decoded(*a), decoded(*b), sizes, trans_b=True))


@pytest.mark.parametrize("accumulate", [False, True])
def test_gmm_fp8_wgrad(accumulate):
    lists, exact = wgrad_operands([768, 0, 128], 384, 384, device="cpu")
    out = torch.ones(exact.shape).cuda()
    ops.gmm_fp8_wgrad(*([tensor.cuda() for tensor in each] for each in lists), out=out, accumulate=accumulate)
    assert_exact(out.cpu(), exact + accumulate)


def check_layer(layer):
    layer["ids"][:, 1:] -= 1
    names = ["x"] if "up_scales" in layer else ["x", "w_up", "w_down"]
    on_gpu = {name: tensor.cuda() for name, tensor in layer.items()}
    leaves = {name: layer[name].double().requires_grad_() for name in names}
    exact = exact_layer(**layer | leaves)
    assert_near(moe(**on_gpu).cpu(), exact, limit_of(layer))

    moe(**on_gpu | {name: on_gpu[name].requires_grad_() for name in names}).backward(layer["x"].cuda())
    exact.backward(layer["x"].double())
    for name in names:
        assert_near(on_gpu[name].grad.cpu(), leaves[name].grad, 0.01)


@pytest.mark.parametrize("fp8", [False, True])
@pytest.mark.parametrize(("tokens", "experts"), [(1, 16), (3, 3), (70, 3), (600, 3)])
def test_moe(fp8, tokens, experts):
    check_layer(random_layer(tokens, experts, 4, 640, 128, fp8=fp8, device="cpu"))


@pytest.mark.parametrize(("fp8", "width", "inner"), [(False, 264, 136), (True, 256, 128)])
def test_moe_as_on_other_gpus(cublas_route, fp8, width, inner):
    check_layer(random_layer(150, 3, 4, width, inner, fp8=fp8, device="cpu"))
