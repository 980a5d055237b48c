"""Random blocks, and their values according to the `gguf` package, or to a formula for the types that it lacks."""

import enum
import functools

import gguf
import numpy as np
import pytest
import torch

from tests.support.memory import bits

Type = enum.IntEnum("Type", {qtype.name: qtype.value for qtype in gguf.GGMLQuantizationType} | {"Q2_0": 42})

# The elements and the bytes of a block. gguf gives Q8_1 the size that it had while its scales were float32.
SIZES = {**gguf.GGML_QUANT_SIZES, Type.Q8_1: (32, 36), Type.Q2_0: (64, 18)}

TYPES = [qtype for qtype in Type if qtype not in (Type.I8, Type.I16, Type.I32, Type.I64, Type.F64)]
DTYPES = [torch.float32, torch.float16, torch.bfloat16]


def for_types(types):
    return pytest.mark.parametrize("qtype", types, ids=lambda qtype: qtype.name)


for_all_types = for_types(TYPES)
for_all_dtypes = pytest.mark.parametrize("dtype", DTYPES, ids=str)


def random_blocks(qtype, *shape, seed=0):
    """Any bytes are valid blocks. ``shape`` counts elements."""
    elements, block_bytes = SIZES[qtype]
    size = (*shape[:-1], shape[-1] // elements * block_bytes)
    return torch.randint(256, size, dtype=torch.uint8, generator=torch.Generator().manual_seed(seed))


def _half(blocks):
    return blocks[:, :2].copy().view("<f2").astype(np.float32)


def _bits(blocks):
    return np.unpackbits(blocks[:, 2:], axis=1, bitorder="little").astype(np.float32)


_FORMULAS = {
    Type.Q8_K: lambda blocks: blocks[:, :4].copy().view("<f4") * blocks[:, 4:260].view(np.int8).astype(np.float32),
    Type.Q8_1: lambda blocks: _half(blocks) * blocks[:, 4:].view(np.int8).astype(np.float32),
    Type.Q1_0: lambda blocks: _half(blocks) * (2 * _bits(blocks) - 1),
    Type.Q2_0: lambda blocks: _half(blocks) * (_bits(blocks)[:, ::2] + 2 * _bits(blocks)[:, 1::2] - 1),
}


def decode(data, qtype, dtype=torch.float32):
    packed = data.cpu().contiguous().numpy().copy()
    with np.errstate(all="ignore"):
        if qtype in _FORMULAS:
            values = _FORMULAS[qtype](packed.reshape(-1, SIZES[qtype][1])).reshape(*packed.shape[:-1], -1)
        else:
            values = gguf.quants.dequantize(packed, gguf.GGMLQuantizationType(qtype))
    return torch.from_numpy(values).to(dtype)


@functools.cache
def _tame_blocks(qtype):
    """Those among some random blocks whose largest value is of a size that real weights have, and their values."""
    elements, _ = SIZES[qtype]
    blocks = random_blocks(qtype, max(1024, 2**18 // elements), elements)
    values = decode(blocks, qtype)
    peaks = values.abs().amax(1)
    tame = (peaks > 2**-5) & (peaks < 4)
    assert tame.sum() >= 16
    return blocks[tame], values[tame]


def random_matrix(qtype, *shape, device="cpu"):
    """Packed weights that a product can be tested on, and their float32 values. ``shape`` counts elements."""
    blocks, values = _tame_blocks(qtype)
    size = (*shape[:-1], shape[-1] // SIZES[qtype][0])
    picks = torch.randint(len(blocks), size, generator=torch.Generator().manual_seed(0)).to(device)
    return blocks.to(device)[picks].flatten(-2), values.to(device)[picks].flatten(-2)


def randn(*shape, dtype=torch.float32, device="cpu"):
    return torch.randn(shape, generator=torch.Generator().manual_seed(len(shape))).to(device, dtype)


def assert_accurate(actual, x, weight, bias=None):
    """Twice the error of a dense product in the dtype of x, or 1e-5 of the result, is allowed."""
    exact = x.double() @ weight.double().mT + (0 if bias is None else bias.double())
    dense = (x.double() @ weight.to(x.dtype).double().mT + (0 if bias is None else bias.double())).to(x.dtype)
    assert (actual.dtype, actual.shape) == (x.dtype, exact.shape)
    error, allowed = (actual - exact).norm(), max(2 * (dense - exact).norm(), 1e-5 * exact.norm())
    assert error <= allowed, f"the error is {error / allowed:.3g} times what is allowed"


def assert_identical(actual, expected):
    """Equal bits, so the sign of a zero counts, except that any NaN matches any other."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    expected = expected.to(actual.device)
    wrong = (bits(actual) != bits(expected)) & ~(actual.isnan() & expected.isnan())
    assert not wrong.any(), f"at {wrong.nonzero()[:4].tolist()}: got {actual[wrong][:4]}, not {expected[wrong][:4]}"


def assert_rounded_once(actual, exact):
    """Within half a unit in the last place of the float64 result, plus float32's error on terms of about one."""
    relative = torch.finfo(actual.dtype).eps / 2 + 1e-6
    torch.testing.assert_close(actual.double(), exact, rtol=relative, atol=2e-6)
