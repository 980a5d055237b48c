"""The operators that vLLM calls as ``torch.ops.deep_select``."""

from .. import deep_select_cuda

__all__ = ["register"]

_SCHEMAS = {
    "get_alignment_requirement": "() -> (int, int)",
    "topk": "(Tensor input, SymInt topk, Tensor? begin, Tensor? end, bool sorted_value, bool sorted_index, "
    "Tensor(a!)? output_value, Tensor(b!) output_index, Tensor? output_idx_offset, SymInt idx_oob_fill_value, "
    "float value_oob_fill_value, bool return_value, bool abort_when_nan_found) -> ()",
}


def register() -> None:
    """Define ``torch.ops.deep_select.topk`` and ``get_alignment_requirement``, each unless it exists already.

    Call this in place of ``import vllm._deepselect_C``. After that import it does nothing, and vLLM's own kernels stay.
    That import must not come after it, since torch allows an operator only one definition.
    """
    import torch

    for name, schema in _SCHEMAS.items():
        if not hasattr(torch.ops.deep_select, name):
            torch.library.define(f"deep_select::{name}", schema, tags=(torch.Tag.pt2_compliant_tag,))
            # As a composite it traces into our own operator, and so needs no rules of its own.
            torch.library.impl(f"deep_select::{name}", "CompositeImplicitAutograd", getattr(deep_select_cuda, name))
