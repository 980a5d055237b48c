from collections.abc import Callable

from torch import Tensor

from ._cublas import Functions

def gmm(
    a: Tensor,
    b: Tensor,
    batch_sizes: Tensor,
    trans_a: bool,
    trans_b: bool,
    c: Tensor | None,
    load_cublas: Callable[[], Functions],
    /,
) -> Tensor: ...
def permute(input_act: Tensor, indices: Tensor, num_out_tokens: int, /) -> tuple[Tensor, Tensor]: ...
def unpermute(input_act: Tensor, row_id_map: Tensor, probs: Tensor | None, tokens: int, slots: int, /) -> Tensor: ...
def unpermute_backward(
    gradient: Tensor,
    row_id_map: Tensor,
    probs: Tensor | None,
    slots: int,
    rows: int,
    for_input: bool,
    input_act: Tensor | None,
    /,
) -> tuple[Tensor, Tensor]: ...
def sinkhorn_(cost: Tensor, tol: float, max_iters: int, /) -> None: ...
