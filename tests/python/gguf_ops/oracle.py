"""Random blocks, and their values according to the `gguf` package."""

import gguf
import numpy as np
import pytest
import torch
from gguf import GGMLQuantizationType as Type

from tests.support.memory import bits

_NOT_DECODED = {Type.Q8_1, Type.Q1_0, Type.I8, Type.I16, Type.I32, Type.I64, Type.F64}
TYPES = [qtype for qtype in Type if qtype not in _NOT_DECODED]
DTYPES = [torch.float32, torch.float16, torch.bfloat16]


def for_types(types):
    return pytest.mark.parametrize("qtype", types, ids=lambda qtype: qtype.name)


for_all_types = for_types(TYPES)
for_all_dtypes = pytest.mark.parametrize("dtype", DTYPES, ids=str)


def random_blocks(qtype, *shape, seed=0):
    """Any bytes are valid blocks. ``shape`` counts elements."""
    size = gguf.quant_shape_to_byte_shape(shape, qtype)
    return torch.randint(256, size, dtype=torch.uint8, generator=torch.Generator().manual_seed(seed))


def decode(data, qtype, dtype=torch.float32):
    packed = data.cpu().contiguous().numpy().copy()
    with np.errstate(all="ignore"):
        if qtype == Type.Q8_K:  # the one type that gguf cannot decode
            blocks = packed.reshape(-1, 292)
            values = blocks[:, :4].copy().view("<f4") * blocks[:, 4:260].view(np.int8).astype(np.float32)
            values = values.reshape(*packed.shape[:-1], -1)
        else:
            values = gguf.quants.dequantize(packed, qtype)
    return torch.from_numpy(values).to(dtype)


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
