"""The models and routings that are timed, and random operands for them."""

from typing import NamedTuple

import torch
from torch import Tensor

BLOCK = 128


class Model(NamedTuple):
    experts: int
    width: int
    inner: int
    top_k: int


# DeepSeek-V3 is one rank's 32 of its 256 experts, with all of a token's choices among them.
MODELS = {
    "Qwen3-30B": Model(128, 2048, 768, 8),
    "DeepSeek-V3": Model(32, 7168, 2048, 8),
    "Mixtral-8x7B": Model(8, 4096, 14336, 2),
}
ROUTINGS = ["uniform", "zipf"]


def route(model: Model, routing: str, tokens: int) -> tuple[Tensor, Tensor]:
    """The ids and probabilities of distinct experts for each token: drawn uniformly, or with odds 1/rank."""
    generator = torch.Generator().manual_seed(0)
    ranks = 1 + torch.randperm(model.experts, generator=generator)
    odds = torch.ones(model.experts) if routing == "uniform" else 1 / ranks
    ids = torch.multinomial(odds.expand(tokens, -1), model.top_k, generator=generator)
    return ids.cuda(), torch.randn(ids.shape, device="cuda").softmax(dim=-1)


def random_bfloat16(*shape: int) -> Tensor:
    """Values whose products over the last dimension keep their size."""
    return torch.empty(shape, dtype=torch.bfloat16, device="cuda").normal_(0, shape[-1] ** -0.5)


def random_fp8(*shape: int, block_rows: int) -> tuple[Tensor, Tensor]:
    """The same in FP8, with a scale for each ``block_rows`` x 128."""
    *stack, rows, columns = shape
    spread = 100  # This leaves few codes at the largest, 448.
    codes = torch.empty(shape, dtype=torch.bfloat16, device="cuda").normal_(0, spread).clamp_(-448, 448)
    scales = torch.empty(*stack, rows // block_rows, columns // BLOCK, device="cuda").uniform_(0.5, 1.5)
    return codes.to(torch.float8_e4m3fn), scales * columns**-0.5 / spread
