"""The operators without autograd."""

from torch import Tensor

from . import _gmm
from ._arguments import check_tensors
from ._library import library

__all__ = ["gmm", "sinkhorn"]

_sinkhorn = library.operator("sinkhorn", overwrites_history=True)


def gmm(
    a: Tensor,
    b: Tensor,
    batch_sizes: Tensor,
    trans_a: bool = False,
    trans_b: bool = False,
    c: Tensor | None = None,
    *,
    accumulate: bool = False,
) -> Tensor:
    """Compute :func:`grouped_gemm.ops.gmm` into ``c``, which is allocated if absent, and return ``c``.

    With ``trans_a``, ``a`` is [M, P], ``b`` is [M, Q], and ``c`` is [E, P, Q] with ``c[e] = a[rows].T @ b[rows]``
    over the rows of group ``e``: zero for an empty group. ``trans_a`` and ``trans_b`` exclude each other.

    ``accumulate`` needs ``trans_a`` and a float32 ``c``, and adds the product to what ``c`` holds.
    """
    check_tensors(a=a, b=b, batch_sizes=batch_sizes)
    product = _gmm.gmm.detached(a, b, batch_sizes, trans_a, trans_b, c, accumulate)
    return product if c is None else c


def sinkhorn(cost: Tensor, tol: float = 1e-4, *, max_iters: int = 1000) -> Tensor:
    """Overwrite ``cost`` with the Sinkhorn normalization of ``exp(cost)``, and return it.

    It has no derivative: a backward pass that reaches the result raises.

    Args:
        cost: [R, C], float32, contiguous. In the result, columns sum to 1/C and rows to about 1/R.
        tol: Stop once a pass changes the column scales by no more than this, on average.
        max_iters: Stop after this many passes at the latest.
    """
    check_tensors(cost=cost)
    _sinkhorn(cost, tol, max_iters)
    return cost
