"""A few launches of every Hopper product and of the layer, for compute-sanitizer. docs/grouped-gemm.md has the command.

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

each_size = pytest.mark.parametrize("sizes", [[3, 0, 18], [70] + [0] * 7, [330, 0, 17]], ids=str)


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


@pytest.mark.parametrize("fp8", [False, True])
@pytest.mark.parametrize("tokens", [3, 70, 600])
def test_moe(fp8, tokens):
    layer = random_layer(tokens, 3, 4, 640, 128, fp8=fp8, device="cpu")
    layer["ids"][:, 1:] -= 1
    on_gpu = {name: tensor.cuda() for name, tensor in layer.items()}
    exact = exact_layer(**layer | {"x": (x := layer["x"].double().requires_grad_())})
    assert_near(moe(**on_gpu).cpu(), exact, limit_of(layer))

    moe(**on_gpu | {"x": on_gpu["x"].requires_grad_()}).backward(layer["x"].cuda())
    exact.backward(layer["x"].double())
    assert_near(on_gpu["x"].grad.cpu(), x.grad, 0.01)
