"""torch.compile, torch.export, fake tensors and the operators' registration."""

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode

import deep_select
from tests.support.gpu import on_both_devices
from tests.support.process import check_script


@pytest.fixture(autouse=True)
def _forget_compiled_code():
    torch.compiler.reset()


def arguments(device, count=4, width=200):
    input = torch.randn(count, width, device=device, requires_grad=True)
    end = torch.randint(width, (count,), dtype=torch.int32, device=device)
    table = torch.randint(99, (count, width // 8 + 1), dtype=torch.int32, device=device)
    return input, end, table, torch.zeros(count, 16, dtype=torch.int32, device=device)


def sample(input, end, table, buffer):
    return deep_select.topk(input, 16, sorted=True, end=end, value_oob_fill_value=0.0)


def index(input, end, table, buffer):
    return deep_select.topk(input, 16, end=end, output_idx=buffer, page_table=table, page_size=8, return_value=False)


def everything(input, end, table, buffer):
    return deep_select.topk(input, 16, False, end // 4, end, torch.int32, True, None, buffer, end, -1, 0.5)


def prefill(input, end, table, buffer):
    paged = {"page_table": table[:2, :9], "page_size": 8, "page_table_rows": end % 2}
    return deep_select.topk(input, 16, True, end[0] // 4, end, relative=True, output_raw_idx=buffer, **paged)


every_use = pytest.mark.parametrize("function", [sample, index, everything, prefill])


def outcome(function, input, end, table, buffer):
    values, indices = function(input, end, table, buffer.zero_())
    gradient = None if values is None else torch.autograd.grad(values.square().sum(), input)
    return values, indices.clone(), buffer.clone(), gradient


@on_both_devices
@every_use
def test_compiles_to_one_graph_for_all_shapes(device, function):
    backend = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend=backend)
    for shape in ((4, 200), (7, 333)):
        args = arguments(device, *shape)
        torch.testing.assert_close(outcome(compiled, *args), outcome(function, *args), rtol=0, atol=0)
    assert backend.frame_count == 1


@on_both_devices
def test_inductor_writes_into_the_buffer(device):
    args = arguments(device)
    torch.testing.assert_close(outcome(torch.compile(index, fullgraph=True), *args), outcome(index, *args))


def test_k_may_depend_on_the_shape():
    def half(input):
        return deep_select.topk(input, input.shape[-1] // 2, sorted=True)

    compiled = torch.compile(half, fullgraph=True, dynamic=True, backend="aot_eager")
    for input in (torch.randn(3, 20), torch.randn(3, 50)):
        torch.testing.assert_close(compiled(input), tuple(input.topk(input.shape[-1] // 2)))


@on_both_devices
@every_use
def test_operators_pass_opcheck(device, function):
    seen = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            if operator.namespace == "deep_select":
                seen.append((operator, args))
            return operator(*args, **(kwargs or {}))

    args = arguments(device)
    with Recorder():
        function(args[0] if function is not index else args[0].detach(), *args[1:])
    assert len(seen) == (2 if function in (everything, prefill) else 1)
    for operator, args in seen:
        torch.library.opcheck(operator, args)


class Module(torch.nn.Module):
    def forward(self, input):
        return deep_select.topk(input, 5, sorted=True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("trace", [lambda module, input: make_fx(module)(input), torch.jit.trace], ids=["fx", "jit"])
def test_traces_hold_the_call_and_not_its_result(trace):
    example, other = torch.randn(2, 3, 40)
    torch.testing.assert_close(trace(Module(), example)(other), tuple(other.topk(5)))


def test_an_exported_program_loads_in_another_process(tmp_path):
    torch.export.save(torch.export.export(Module(), (torch.randn(3, 40),)), tmp_path / "topk.pt2")
    check_script(f"""
        import torch, deep_select
        input = torch.randn(3, 40)
        result = torch.export.load("{tmp_path}/topk.pt2").module()(input)
        torch.testing.assert_close((result.values, result.indices), tuple(input.topk(5)))
    """)


def test_a_program_can_be_exported_when_torch_was_imported_last(tmp_path):
    check_script(f"""
        import deep_select, torch
        class Module(torch.nn.Module):
            def forward(self, input):
                return deep_select.topk(input, 5)
        torch.export.save(torch.export.export(Module(), (torch.randn(3, 40),)), "{tmp_path}/topk.pt2")
    """)
    assert (tmp_path / "topk.pt2").stat().st_size > 0


@on_both_devices
def test_vllms_operator_compiles(device):
    def decode(input, end, buffer):
        torch.ops.deep_select.topk(input, 16, None, end, False, True, None, buffer, None, -1, 0.0, False, False)

    deep_select.compat.vllm.register()
    input, end, _, buffer = arguments(device)
    torch.compile(decode, fullgraph=True, backend="aot_eager")(input.detach(), end, buffer)
    expected = deep_select.topk(input, 16, end=end, sorted_index=True, idx_oob_fill_value=-1).indices
    assert torch.equal(buffer.long(), expected)


@pytest.mark.parametrize("mode", [FakeTensorMode, lambda: torch.device("meta")], ids=["fake", "meta"])
def test_tensors_without_memory_give_shapes(mode):
    with mode():
        values, indices = deep_select.topk(torch.empty(2, 3, 40, dtype=torch.float16), 50, indices_type=torch.int32)
    assert (values.shape, values.dtype) == ((2, 3, 50), torch.float16)
    assert (indices.shape, indices.dtype) == ((2, 3, 50), torch.int32)


def test_bad_arguments_raise_when_compiled():
    compiled = torch.compile(sample, fullgraph=True, backend="aot_eager")
    with pytest.raises(Exception, match=r"end must have shape \[4\]"):
        compiled(torch.randn(4, 50), torch.zeros(3, dtype=torch.int32), None, None)


@pytest.mark.parametrize("imports", ["deep_select, torch", "torch, deep_select"])
def test_first_call_may_be_compiled_beside_vllms_operator(imports):
    check_script(f"""
        import {imports}
        vllm = torch.library.Library("deep_select", "DEF")
        vllm.define("topk(Tensor x) -> Tensor")
        vllm.impl("topk", lambda x: x + 1, "CPU")

        input = torch.randn(3, 40, requires_grad=True)
        compiled = torch.compile(lambda x: deep_select.topk(x, 5, sorted=True), fullgraph=True, backend="eager")
        torch.testing.assert_close(compiled(input), tuple(input.topk(5)))
        assert torch.equal(torch.ops.deep_select.topk(input), input + 1)
    """)
