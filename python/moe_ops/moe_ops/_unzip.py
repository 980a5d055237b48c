"""From token order to the padded expert layout. These need a GPU and have no gradient.

In that layout each expert's tokens come in token order, followed by zeros up to a multiple of ``padding_multiplex``.
A rowmap is int32 ``[T, E]``: each token's row for each expert, or -1.
"""

from collections.abc import Sequence

from ._library import library
from ._runtime import Tensor

_unzip = library.operator("unzip")
_unzip_gather = library.operator("unzip_gather")
_unzip_slice = library.operator("unzip_slice")


def tokens_unzip_stable(
    X: Tensor,
    Xscale: Tensor | None,
    ids: Tensor,
    probs: Tensor,
    topk: int,
    num_experts: int,
    tokens_per_expert: Sequence[int],
    padding_multiplex: int,
    fill_output: bool = True,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Copy each token's row, scales and probability to the rows of its experts.

    Args:
        X: Float or FP8, ``[T, H]``.
        Xscale: float32 or int32, ``[T, S]``.
        ids: int32 or int64, ``[T, K]``, distinct within a token. An id outside ``[0, num_experts)`` is unused.
        probs: Float, ``[T, K]``.
        topk: Unused.
        num_experts: E.
        tokens_per_expert: E ints. Tokens beyond an expert's count are dropped, and rows left over are zero.
        padding_multiplex: What each expert's rows are rounded up to a multiple of.
        fill_output: If false, ``X_out`` and ``scale_out`` have no rows.

    Returns:
        ``(X_out, rowmap, probs_out, scale_out)``. Without ``Xscale``, ``scale_out`` has no rows.
    """
    return _unzip.detached(X, Xscale, ids, probs, num_experts, tokens_per_expert, padding_multiplex, fill_output)


def tokens_unzip_gather(
    x: Tensor,
    x_scale: Tensor | None,
    rowmap: Tensor,
    expert_id: int,
    tokens_per_expert: Sequence[int],
    padding_multiplex: int,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return ``(x_e, scale_e, idx)``: one expert's padded rows of ``tokens_unzip_stable``, and their tokens.

    ``rowmap`` comes from that operator, with the same counts and padding. ``idx`` is int64 and is not padded. Without
    ``x_scale``, ``scale_e`` has no rows.
    """
    return _unzip_gather.detached(x, x_scale, rowmap, expert_id, tokens_per_expert, padding_multiplex)


def tokens_unzip_slice(
    x: Tensor, rowmap: Tensor, num_experts: int, total_unzipped_rows: int, start_idx: int, end_idx: int
) -> Tensor:
    """Return int64 ``[total_unzipped_rows]``: the tokens of rows ``start_idx`` up to ``end_idx``, and -1 elsewhere.

    Row ``start_idx`` comes first. ``x`` only supplies the number of tokens.
    """
    return _unzip_slice.detached(x, rowmap, num_experts, total_unzipped_rows, start_idx, end_idx)
