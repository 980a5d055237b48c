"""Random packed matrices."""

import torch

import gguf_ops
from gguf_ops._qtypes import QTYPES

TYPES = {qtype.name: qtype for qtype in QTYPES.values()}


def random_blocks(name: str, rows: int, width: int, device: str) -> torch.Tensor:
    """Random bytes decode in every format, and spread the look-ups over the whole codebook."""
    return torch.randint(256, (rows, TYPES[name].bytes_of(width)), dtype=torch.uint8, device=device)


def finite_blocks(name: str, rows: int, width: int) -> torch.Tensor:
    """Random blocks on the GPU with values below one. A GPU draws less power on NaN, and might then run faster."""
    qtype = TYPES[name]
    pool = random_blocks(name, 1 << 16, qtype.block_elements, "cuda")
    pool = pool[gguf_ops.dequantize(pool, qtype.id, torch.float32).abs().amax(1) < 1]
    return pool[torch.randint(len(pool), (rows, width // qtype.block_elements), device="cuda")].flatten(1)
