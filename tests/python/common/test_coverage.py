import inspect

import deep_select
import gguf_ops
import grouped_gemm
import moe_ops
from tests.python.common.calls import CALLS

NO_OPERATORS = {"get_stride_requirement", "load_model"}


def test_every_public_function_has_a_call():
    modules = [deep_select, gguf_ops, grouped_gemm, grouped_gemm.backend, grouped_gemm.ops, moe_ops]
    public = [getattr(module, name) for module in modules for name in module.__all__ if name not in NO_OPERATORS]
    assert set(filter(inspect.isfunction, public)) == {call.function for call in CALLS}
