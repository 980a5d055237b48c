"""Counts and orders of a router's expert ids, which are int32 or int64. These need a GPU."""

from ._library import library
from ._runtime import Gradient, SavedCall, Tensor


def _spread(call: SavedCall, g: Tensor) -> dict[str, Tensor]:
    return {"probs": _filter_scores_backward(call.ids, g)}


_router_metadata = library.operator("router_metadata", capturable=False)
_count_cumsum = library.operator("count_cumsum")
_filter_scores = library.operator("filter_scores", Gradient(_spread, saved=["ids"]), capturable=False)
_filter_scores_backward = library.operator("filter_scores_backward")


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
    return _router_metadata.detached(ids, expert_cumsum, K)


def count_cumsum(x: Tensor, E: int, do_cumsum: bool = True) -> tuple[Tensor, Tensor]:
    """Return how often each id in ``[0, E)`` occurs in ``x``, and the inclusive running sum of that, as int32 ``[E]``.

    Other ids are ignored. Without ``do_cumsum`` the running sum is empty.
    """
    return _count_cumsum.detached(x, E, do_cumsum)


def filter_scores(probs: Tensor, ids: Tensor) -> Tensor:
    """Return ``probs[ids != -1]``, for float ``probs``. Differentiable in ``probs``. Waits for the GPU."""
    return _filter_scores(probs, ids)


def filter_scores_grad(ids: Tensor, g: Tensor) -> Tensor:
    """Return zeros shaped like ``ids``, with the 1-D ``g`` in the places where ``ids != -1``."""
    return _filter_scores_backward.detached(ids, g)
