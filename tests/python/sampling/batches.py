"""Rows of logits and settings that between them take every route through the sampler."""

import itertools

import torch


def _normal(shape):
    return torch.randn(shape)


def _zipf(shape, least=1.1, most=1.8):
    ranks = torch.empty(shape).uniform_(1, shape[1] + 1)
    return 20 - ranks.log() * torch.empty(shape[0], 1).uniform_(least, most)


def _masked(shape, share, value):
    rows = 2 * _normal(shape)
    rows[:, :-1].masked_fill_(torch.rand(shape[0], shape[1] - 1) < share, value)
    return rows


def _with(shape, *values):
    rows = _normal(shape)
    for value in values:
        rows.scatter_(1, torch.randint(shape[1], (shape[0], 1)), value)
    return rows


ROWS = {
    "zipf": _zipf,
    "normal": _normal,
    "flat": lambda shape: 0.1 * _normal(shape),
    "wide": lambda shape: 300 * _normal(shape),
    "far_from_zero": lambda shape: 0.1 * _normal(shape) - 3000,
    "tiny": lambda shape: 1e-39 * _normal(shape),
    "constant": lambda shape: torch.full(shape, 2.5),
    "few_values": lambda shape: torch.randint(-2, 3, shape).float(),
    "signed_zeros": lambda shape: _normal(shape) * 0,
    "rising": lambda shape: _normal(shape).sort().values * 3,
    "peak_in_one_place": lambda shape: _zipf(shape).sort(descending=True).values,
    "one_outlier": lambda shape: _with(shape, 12.0),
    "half_masked": lambda shape: _masked(shape, 0.5, -torch.inf),
    "nearly_all_masked": lambda shape: _masked(shape, 0.9995, -torch.inf),
    "masked_by_a_number": lambda shape: _masked(shape, 0.999, -6e4),
    "infinite": lambda shape: _with(shape, torch.inf, torch.inf),
    "nan": lambda shape: _with(shape, torch.inf, torch.nan),
    "all_masked": lambda shape: torch.full(shape, -torch.inf),
}

# Each is a temperature, a top_k, a top_p and a min_p.
SETTINGS = [
    (0.0, 0, 1.0, 0.0),
    (1.0, 0, 1.0, 0.0),
    (0.01, 0, 1.0, 0.0),
    (0.8, 0, 1.0, 0.05),
    (1.5, 0, 1.0, 1e-6),
    (1.0, 0, 1.0, 1.0),
    *((1.0, k, 1.0, 0.0) for k in (1, 5, 50, 700, 5000, 30_000)),
    *((t, 0, p, 0.0) for t, p in itertools.product((0.7, 1.3), (0.0, 0.3, 0.62, 0.9, 0.9999))),
    (0.8, 4, 0.8, 0.0),
    (0.8, 50, 0.9, 0.0),
    (1.2, 300, 0.6, 0.01),
    (2.0, 6000, 0.7, 0.0),
    (1.0, 0, 0.8, 0.001),
    (50.0, 0, 0.5, 0.2),
]


def mixed_batch(kinds, width, dtype, device, seed=0):
    """Returns one row of each kind under each setting, and the keyword arguments that hold those settings."""
    torch.manual_seed(seed)
    with torch.device(device):
        logits = torch.cat([ROWS[kind]((len(SETTINGS), width)) for kind in kinds]).to(dtype)
        columns = [torch.tensor(column * len(kinds)) for column in zip(*SETTINGS, strict=True)]
    return logits, dict(zip(("temperature", "top_k", "top_p", "min_p"), columns, strict=True))
