"""The gradient of selected values: each goes to the column that it came from."""

from ._runtime import Gradient, SavedCall, Tensor
from ._runtime.frameworks import framework_of


def _spread(call: SavedCall, gradient: Tensor, *_: Tensor) -> dict[str, Tensor]:
    # Column -1 wraps to a spare column, which is cut off. No other column occurs twice, so nothing has to be summed.
    *leading, width = call.shape_of("input")
    framework = framework_of(gradient, "gradient")
    if framework.__name__ == "torch":
        spread = gradient.new_zeros((*leading, width + 1)).scatter_(-1, call.columns.long() % (width + 1), gradient)
        return {"input": spread[..., :width]}

    # Paddle's CPU scatter has no 16-bit floats.
    spread = gradient.new_zeros([*leading, width + 1], dtype=framework.float32)
    if gradient.size > 0:
        targets = call.columns.astype("int64") % (width + 1)
        spread = framework.put_along_axis(spread, targets, gradient.astype("float32"), -1, broadcast=False)
    return {"input": spread[..., :width].astype(gradient.dtype).contiguous()}


TO_COLUMNS = Gradient(_spread, saved=["columns"])
