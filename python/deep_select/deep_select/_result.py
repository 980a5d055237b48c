"""What ``topk`` returns."""

from typing import NamedTuple

from ._runtime import Tensor


class TopkResult(NamedTuple):
    """A pair with names, as ``torch.topk`` returns. ``values`` is None if the call did not ask for them."""

    values: Tensor
    indices: Tensor
