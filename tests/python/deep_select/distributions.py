"""Rows that are hard to select from, and layouts that are hard to read."""

import functools
import math

import torch

from tests.python.deep_select.oracle import Rows
from tests.support.memory import bits

VECTOR_BYTES = 16


def _random_bits(like):
    row = torch.empty_like(like)
    bits(row).random_(-(2 ** (8 * like.element_size() - 1)), None)
    return row.masked_fill(row.isnan(), math.inf)


def _subnormal(like):
    row = torch.empty_like(like)
    bits(row).random_(0, 100)
    return torch.where(like > 0, row, -row)


def _ramp(like):
    return torch.arange(len(like), device=like.device)


def _chance(like, probability):
    return torch.rand(len(like), device=like.device) < probability


def _with_nan(row, column, negative=False):
    row = row.clone()
    bits(row)[column : column + 1] = -1 if negative else 2 ** (8 * row.element_size() - 1) - 1
    return row


def _with_least_nan(row, column):
    """A NaN whose bits differ from those of -inf in the last one only."""
    row = row.clone()
    row[column] = -math.inf
    bits(row)[column] += 1
    return row


@functools.cache
def _sampled_columns(width, per_vector, stretches, run):
    """The columns that kernels/topk/gpu/sample.cuh samples from an aligned row. Keep the two in step."""
    population = width // per_vector
    length = population // stretches
    vectors = set()
    for stretch in range(stretches):
        mixed = (stretch + 1) * 0x9E3779B9 % 2**32
        place = stretch * length + ((mixed ^ mixed >> 15) * 0x85EBCA6B % 2**32 * length >> 32)
        vectors.update(range(place // run * run, min(place // run * run + run, population)))
    return (torch.tensor(sorted(vectors), dtype=torch.int64)[:, None] * per_vector + torch.arange(per_vector)).flatten()


def _ambush(like, samples, lift):
    """Only what is sampled is lifted or lowered, so the guessed threshold is far too high or far too low."""
    per_vector = VECTOR_BYTES // like.element_size()
    columns = torch.cat([_sampled_columns(len(like), per_vector, *sample) for sample in samples]).to(like.device)
    return like.index_put((columns,), like[columns] + lift)


def _edge_of_aim(like):
    """Ones, with 40 fours in the middle, each after a value just under four.

    kernels/topk/gpu/aim.cuh probes only ones, so its first histogram ends at four or misses both values altogether.
    """
    row, columns = torch.ones_like(like), len(like) // 4 + torch.arange(80, device=like.device) * len(like) // 160
    row[columns[::2]] = 3.95
    row[columns[1::2]] = 4
    return row


def _crowded_bin(like, sign):
    """About ten clear winners, and then about a hundred ties and near ties, wherever they fall in the row.

    Those share a bin of the first histogram, so kernels/topk/gpu/shortlist.cuh has to part them for most k under 100.
    """
    near = sign * (1 + torch.randint(4, like.shape, device=like.device) * torch.finfo(like.dtype).eps)
    row = torch.where(_chance(like, 100 / len(like)), near, sign - 1 - like.abs())
    return torch.where(_chance(like, 10 / len(like)), sign + 1 + like.abs(), row)


# For each size of a sample, in vectors: its number of stretches, and the length of its run in each.
_SAMPLES = {256: (64, 4), 512: (128, 4), 1024: (128, 8), 2048: (256, 8)}

# Each takes a row of normal noise, in the wanted dtype and on the wanted device.
FINITE = {
    "normal": lambda x: x,
    "constant": lambda x: torch.full_like(x, 1.5),
    "all -inf": lambda x: torch.full_like(x, -math.inf),
    "ascending": lambda x: x.sort().values,
    "descending": lambda x: x.sort(descending=True).values,
    "few values": lambda x: x.round(),
    "negative": lambda x: -x.abs() - 1,
    "narrow": lambda x: 1 + 1e-3 * x.float(),
    "one octave": lambda x: 1 + 0.245 * torch.rand(len(x), device=x.device),
    "one bump": lambda x: x + 4 * torch.exp(-(((_ramp(x) - 0.7 * len(x)) / 300) ** 2)),
    "late winners": lambda x: x + 100 * (_ramp(x) >= len(x) - 300),
    "mostly -inf": lambda x: x.masked_fill(~_chance(x, 30 / len(x)), -math.inf),
    "mostly zero": lambda x: x.abs() * _chance(x, 0.012),
    "signed zeros": lambda x: x * 0,
    "infinities": lambda x: x.masked_fill(x > 1, math.inf).masked_fill(x < -1, -math.inf),
    "subnormal": _subnormal,
    "random bits": _random_bits,
    "wide range": lambda x: torch.exp(3 * x.float()),
    "spikes every 64": lambda x: x + 50 * (_ramp(x) % 64 == 0),
    "spikes every 1024": lambda x: x + 50 * (_ramp(x) % 1024 < 32),
    "sawtooth": lambda x: _ramp(x) % 509,
    "edge of the aim": _edge_of_aim,
    "crowded bin": functools.partial(_crowded_bin, sign=1),
    "crowded negative bin": functools.partial(_crowded_bin, sign=-1),
    "sample too low": functools.partial(_ambush, samples=_SAMPLES.values(), lift=-20),
    **{
        f"sample of {size} too high": functools.partial(_ambush, samples=[sample], lift=20)
        for size, sample in _SAMPLES.items()
    },
}
WITH_NAN = {
    "NaN first": lambda x: _with_nan(x, 0),
    "-NaN inside": lambda x: _with_nan(x, len(x) * 3 // 5, negative=True),
    "NaN in the last bit": lambda x: _with_least_nan(x, len(x) // 3),
    "NaN last": lambda x: _with_nan(x, len(x) - 1),
    "mostly NaN": lambda x: x.masked_fill(_chance(x, 0.9), math.nan),
}
DISTRIBUTIONS = FINITE | WITH_NAN


def draw(names, width, dtype, device):
    """One row of each named distribution."""
    noise = torch.randn(len(names), width, device=device).to(dtype)
    if width == 0:
        return noise
    return torch.stack([DISTRIBUTIONS[name](row).to(dtype) for name, row in zip(names, noise, strict=True)])


def embed(matrix, offset=0, row_stride=None):
    """A copy that starts ``offset`` elements past an aligned address, with NaN before, after and between the rows."""
    count, width = matrix.shape
    row_stride = (width // 8 + 1) * 8 if row_stride is None else row_stride
    memory = matrix.new_full((64 + offset + count * row_stride + 64,), math.nan)
    copy = memory.as_strided(matrix.shape, (row_stride, 1), 64 + offset)
    bits(copy).copy_(bits(matrix))
    return copy


def hostile_rows(width, dtype, device, names=tuple(DISTRIBUTIONS)):
    """Every distribution, in aligned rows."""
    return Rows(embed(draw(names, width, dtype, device)), labels=names)


def windowed_rows(width, dtype, device, names=tuple(DISTRIBUTIONS)):
    """Every distribution, at every alignment, in windows of all lengths with NaN or +inf right outside."""
    matrix = draw(names, width, dtype, device)
    count = len(names)
    length = (width + 1) ** torch.rand(count, device=device)
    length = torch.where(_chance(length, 0.5), length - 1, width + 1 - length).long()
    begin = ((width - length) * torch.rand(count, device=device)).long()
    end = begin + length
    columns = torch.arange(width, device=device)
    outside = (columns < begin[:, None]) | (columns >= end[:, None])
    intruder = torch.where(_chance(length, 0.5), math.nan, math.inf).to(dtype)
    matrix = torch.where(outside, intruder[:, None], matrix)
    return Rows(embed(matrix, offset=1, row_stride=width + 1 + width % 2), begin, end.int(), labels=names)
