"""A program that torch.export saved names operators and their arguments, and must load in every later release."""

import importlib
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import deep_select
import gguf_ops
import moe_ops
from grouped_gemm import backend, ops
from tests.python.common.calls import BF16, Q8_0, far_apart, ints, packed, product, wherever_it_runs
from tests.python.moe_ops.helpers import assert_same, normal
from tests.support.gpu import requires_gpu

PACKAGES = ("deep_select", "gguf_ops", "grouped_gemm", "moe_ops")
OF_VLLM = ("deep_select::topk", "deep_select::get_alignment_requirement")
SCHEMAS = Path(__file__).with_name("torch_schemas.txt")


@pytest.fixture(autouse=True)
def registered():
    for package in PACKAGES:
        importlib.import_module(f"{package}._runtime.torch_ops")


def test_no_schema_changes_or_goes():
    """Add a new schema to the file. An old one stays there, and moves to the package's _retired.py."""
    ours = [schema for schema in torch._C._jit_get_all_schemas() if schema.name.partition("::")[0] in PACKAGES]
    assert sorted(str(schema) for schema in ours if schema.name not in OF_VLLM) == SCHEMAS.read_text().splitlines()


def test_the_first_top_k():
    x, end, table = far_apart(6, 40).requires_grad_(), 40 - ints(6, below=39), ints(6, 5, below=11)
    expected = deep_select.topk(x, 3, sorted=True, end=end, idx_oob_fill_value=-1, page_table=table, page_size=8)

    def arguments(buffer):
        return x.detach(), 3, True, None, end, None, False, buffer, None, -1, -torch.inf, True, True, table, 8, True

    values, indices, columns = torch.ops.deep_select.select_rows(*arguments(None))
    assert_same([values, indices], list(expected))
    buffer = torch.zeros_like(indices)
    assert_same([*torch.ops.deep_select.select_rows_into(*arguments(buffer)), buffer], [values, columns, indices])
    linked = torch.ops.deep_select.attach_gradient(x, values, columns)
    assert_same(torch.autograd.grad(linked.sum(), x), torch.autograd.grad(expected.values.sum(), x))


def test_the_first_gguf_operators():
    data, out, x = packed(3, 64), torch.zeros(3, 64), normal(2, 5, 3, 16)
    assert_same(torch.ops.gguf_ops.dequantize(data, Q8_0, BF16), gguf_ops.dequantize(data, Q8_0, BF16))
    torch.ops.gguf_ops.dequantize_into(data, Q8_0, out.dtype, out)
    assert_same(out, gguf_ops.dequantize(data, Q8_0, out.dtype))
    expected = gguf_ops.rope_(x.clone(), 8, 5, 100.0, interleaved=True)
    torch.ops.gguf_ops.rope_(x, 8, 5, 100.0, True)
    assert_same(x, expected)


@requires_gpu
def test_the_first_grouped_gemm_operators():
    a, b, sizes = (tensor.cuda() for tensor in product(24).values())
    expected = ops.gmm(a.requires_grad_(), b, sizes)
    result, c = torch.ops.grouped_gemm.gmm(a, b, sizes, False, False), torch.zeros_like(expected)
    torch.ops.grouped_gemm.gmm_into(a.detach(), b, sizes, False, False, c)
    assert_same([result, c], [expected, expected])
    assert_same(torch.autograd.grad(result.sum(), a), torch.autograd.grad(expected.sum(), a))
    cost = normal(9, 4).cuda()
    expected = backend.sinkhorn(cost.clone(), 1e-3, max_iters=9)
    torch.ops.grouped_gemm.sinkhorn_(cost, 1e-3, 9)
    assert_same(cost, expected)


def test_the_first_swiglu_gradients():
    x, scale, g = normal(5, 16), normal(5), normal(5, 8)
    assert_same(torch.ops.moe_ops.swiglu_scale_backward(x, scale, g), moe_ops.fused_swiglu_scale_bwd(x, scale, g))
    assert_same(torch.ops.moe_ops.swiglu_backward(x, g), moe_ops.fused_swiglu_bwd(g, x))


class WithFirstNames(TorchDispatchMode):
    """Makes each call of moe_ops again under the operator's first name, and compares the two."""

    compared = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace != "moe_ops":
            return operator(*args, **(kwargs or {}))
        name = operator.name().partition("::")[2].removesuffix("_v2").removesuffix("_uncaptured").removesuffix("_into")
        copies = tree_map_only(torch.Tensor, torch.clone, args)
        first, results = getattr(torch.ops.moe_ops, name)(*copies), operator(*args)
        assert_same(
            *([x for x in tree_leaves(each) if torch.is_tensor(x)] for each in [(first, copies), (results, args)])
        )
        self.compared += 1
        return results


@wherever_it_runs(lambda call: call.name.startswith("moe_ops.") and not call.name.endswith("_bwd"))
def test_the_other_first_moe_operators(call, device):
    given = call.arguments(device)
    with WithFirstNames() as mode:
        call.results(given)
    assert mode.compared > 0
