"""From the padded expert layout back to token order. These need a GPU and have no gradient."""

from collections.abc import Sequence
from typing import Any

from ._library import library
from ._runtime import Tensor

_zip_add = library.operator("zip_add")
_zip_prob = library.operator("zip_prob")
_merge_cast = library.operator("merge_cast")


def _add(acc: Sequence[Tensor], rows: Tensor, idx: Tensor, zipped_rows: int, chunk_rows: int | None) -> list[Tensor]:
    # If acc has no rows, this only checks the arguments.
    _zip_add.detached(acc, rows, idx, zipped_rows, chunk_rows)
    if any(chunk.shape[0] > 0 for chunk in acc):
        return list(acc)
    if chunk_rows is None or zipped_rows == 0:
        heights = [zipped_rows]
    else:
        heights = [min(chunk_rows, zipped_rows - first) for first in range(0, zipped_rows, chunk_rows)]
    zeros = [acc[0].new_zeros((height, rows.shape[1])) for height in heights]
    _zip_add.detached(zeros, rows, idx, zipped_rows, chunk_rows)
    return zeros


def tokens_zip_unique_add(acc: Tensor, rows: Tensor, idx: Tensor, zipped_rows: int) -> Tensor:
    """Do ``acc[idx[i]] += rows[i]`` in place, in float32 with one rounding, and return ``acc``.

    Args:
        acc: Contiguous float, ``[T, H]``. If it has no rows, zeros of its dtype take its place.
        rows: Float, with H columns and at least as many rows as ``idx``.
        idx: int32 or int64. Entries outside ``[0, T)`` are skipped; the rest must be distinct.
        zipped_rows: The T of those zeros.
    """
    return _add([acc], rows, idx, zipped_rows, None)[0]


def tokens_zip_unique_add_subbatch(
    acc: Sequence[Tensor], rows: Tensor, idx: Tensor, zipped_rows: int, subbatch_rows: int
) -> list[Tensor]:
    """``tokens_zip_unique_add`` with ``acc`` in chunks of ``subbatch_rows`` rows, of which the last may be shorter."""
    return _add(acc, rows, idx, zipped_rows, subbatch_rows)


def tokens_zip_prob(probs: Sequence[Tensor], rowmap: Tensor, ids: Tensor) -> Tensor:
    """Return ``[T, K]``: for each of ``ids``, the value at that token's row for that expert, or 0 if it has none.

    ``probs`` holds one padded 1-D float tensor per expert.
    """
    return _zip_prob.detached(probs, rowmap, ids, None)


def tokens_zip_prob_seq_subbatch(probs: Sequence[Tensor], rowmap: Tensor, ids: Tensor, subbatch_rows: int) -> Tensor:
    """``tokens_zip_prob`` with ``probs`` in chunks of ``subbatch_rows`` values, of which the last may be shorter."""
    return _zip_prob.detached(probs, rowmap, ids, subbatch_rows)


def merge_subbatch_cast(x: Sequence[Tensor], dtype: Any) -> Tensor:
    """Concatenate float tensors along their first dimension, as the float type ``dtype`` of their framework."""
    return _merge_cast.detached(x, dtype)
