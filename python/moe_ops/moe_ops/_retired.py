"""The schemas that earlier releases gave torch, which exported programs name. Today's operators serve them."""

from collections.abc import Callable
from typing import Any

# Only the names of these operators' arguments have changed.
_RENAMED = [
    "swiglu_quantize(Tensor x, Tensor? prob, bool power_of_two, bool ue8m0) -> (Tensor, Tensor)",
    "transpose_split_quantize(Tensor x, Tensor? input_scales, Tensor(a!)[] outs, Tensor(b!)[] scales, "
    "SymInt[] counts, bool power_of_two, bool ue8m0) -> ()",
    "stack_quantize(Tensor[] matrices, bool transpose, bool power_of_two, bool ue8m0, bool flip) -> (Tensor, Tensor)",
    "unzip(Tensor x, Tensor? x_scale, Tensor ids, Tensor probs, SymInt experts, SymInt[] counts, SymInt multiple, "
    "bool fill) -> (Tensor, Tensor, Tensor, Tensor)",
    "unzip_gather(Tensor x, Tensor? x_scale, Tensor rowmap, SymInt expert, SymInt[] counts, SymInt multiple) "
    "-> (Tensor, Tensor, Tensor)",
    "unzip_slice(Tensor x, Tensor rowmap, SymInt experts, SymInt rows, SymInt start, SymInt end) -> Tensor",
    "zip_add(Tensor(a!)[] acc, Tensor rows, Tensor idx, SymInt zipped_rows, SymInt? chunk_rows) -> ()",
    "zip_prob(Tensor[] probs, Tensor rowmap, Tensor ids, SymInt? chunk_rows) -> Tensor",
    "merge_cast(Tensor[] chunks, ScalarType dtype) -> Tensor",
    "router_metadata(Tensor ids, Tensor expert_cumsum, SymInt slots) -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
    "count_cumsum(Tensor x, SymInt experts, bool do_cumsum) -> (Tensor, Tensor)",
]


def _namesake(schema: str) -> Callable[..., Any]:
    return lambda today, *args: getattr(today, schema.partition("(")[0]).detached(*args)


RETIRED: dict[str, Callable[..., Any]] = {
    **{schema: _namesake(schema) for schema in _RENAMED},
    "filter_scores(Tensor probs, Tensor ids) -> Tensor": lambda today, *args: today.filter_scores(*args),
    "swiglu_scale_backward(Tensor x, Tensor scale, Tensor g) -> (Tensor, Tensor)": (
        lambda today, *args: today.swiglu_backward.detached(*args)
    ),
    "swiglu_backward(Tensor x, Tensor g) -> Tensor": lambda today, x, g: today.swiglu_backward.detached(x, None, g)[0],
}
