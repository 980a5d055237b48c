"""Counts and orders of a router's expert ids, which are int32 or int64. These need a GPU."""

from ._dispatch import call, call_with_gradient
from ._runtime.frameworks import Tensor


def router_metadata(ids: Tensor, expert_cumsum: Tensor, K: int) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """Sort the V pairs of ``ids`` that are in use, listed token by token, stably by expert. Waits for the GPU.

    Args:
        ids: ``[T, K]``. A negative id is unused.
        expert_cumsum: ``[E]``, such as the running sum of ``count_cumsum``.
        K: The width of ``ids``.

    Returns:
        ``expert_cumsum`` after a leading 0; then, as int32: the token of each sorted pair ``[V]``; the position of each
        sorted pair in the list ``[V]``; the inverse of that ``[V]``; and where each token's pairs start ``[T + 1]``.
    """
    return call("router_metadata", ids, expert_cumsum, K)


def count_cumsum(x: Tensor, E: int, do_cumsum: bool = True) -> tuple[Tensor, Tensor]:
    """Return how often each id in ``[0, E)`` occurs in ``x``, and the inclusive running sum of that, as int32 ``[E]``.

    Other ids are ignored. Without ``do_cumsum`` the running sum is empty.
    """
    return call("count_cumsum", x, E, do_cumsum)


def filter_scores(probs: Tensor, ids: Tensor) -> Tensor:
    """Return ``probs[ids != -1]``, for float ``probs``. Differentiable in ``probs``. Waits for the GPU."""
    return call_with_gradient("filter_scores", probs, ids)


def filter_scores_grad(ids: Tensor, g: Tensor) -> Tensor:
    """Return zeros shaped like ``ids``, with the 1-D ``g`` in the places where ``ids != -1``."""
    return call("filter_scores_backward", ids, g)
