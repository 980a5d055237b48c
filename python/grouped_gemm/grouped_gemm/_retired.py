"""The schemas that earlier releases gave torch, which exported programs name. Today's operators serve them."""

from collections.abc import Callable
from typing import Any

RETIRED: dict[str, Callable[..., Any]] = {
    "gmm(Tensor a, Tensor b, Tensor batch_sizes, bool trans_a, bool trans_b) -> Tensor": (
        lambda today, *args: today.gmm(*args, None, False)
    ),
    "gmm_into(Tensor a, Tensor b, Tensor batch_sizes, bool trans_a, bool trans_b, Tensor(c!) c) -> ()": (
        lambda today, *args: today.gmm.detached(*args, False)
    ),
    "sinkhorn_(Tensor(a!) cost, float tol, int max_iters) -> ()": lambda today, *args: today.sinkhorn(*args),
}
