"""The permutations as operators, with their gradients."""

from torch import Tensor

from ._library import library
from ._runtime import Gradient, SavedCall


def _permute_backward(call: SavedCall, gradient: Tensor, _: Tensor) -> dict[str, Tensor]:
    tokens, *slots = call.shape_of("indices")
    return {"input_act": unpermute(gradient.contiguous(), call.row_id_map, None, tokens, slots[0] if slots else 1)}


def _unpermute_backward(call: SavedCall, gradient: Tensor) -> dict[str, Tensor]:
    rows = call.shape_of("input_act")[0]
    d_input, d_probs = _gradients(
        gradient.contiguous(), call.row_id_map, call.probs, call.slots, rows, call.needs("input_act"), call.input_act
    )
    return {"input_act": d_input, "probs": d_probs}


permute = library.operator("permute", Gradient(_permute_backward, saved=["row_id_map"]))
unpermute = library.operator(
    "unpermute",
    Gradient(
        _unpermute_backward,
        saved={"input_act": ["probs"], "row_id_map": ["input_act", "probs"], "probs": ["input_act", "probs"]},
    ),
)
_gradients = library.operator("unpermute_backward")
