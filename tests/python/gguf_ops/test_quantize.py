import gguf
import numpy as np
import pytest
import torch

from gguf_ops import dequantize, quantize
from tests.python.gguf_ops.oracle import Type, for_all_dtypes, for_types
from tests.support.memory import guarded_allocations

GGUF_ENCODES = [Type.Q4_0, Type.Q4_1, Type.Q5_0, Type.Q5_1, Type.Q8_0, Type.TQ1_0, Type.TQ2_0, Type.MXFP4]
for_all_quantizers = for_types([*GGUF_ENCODES, Type.Q8_K])


def encode_q8_k(x):
    blocks = x.reshape(-1, 256)
    peak = np.take_along_axis(blocks, np.abs(blocks).argmax(1, keepdims=True), 1)
    factor = np.where(peak == 0, np.float32(0), np.float32(-127) / peak)
    scale = np.where(peak == 0, np.float32(0), np.float32(1) / factor)
    codes = np.rint(blocks * factor).astype(np.int8)
    sums = codes.reshape(-1, 16, 16).sum(2, dtype=np.int16)
    return np.hstack([field.view(np.uint8) for field in (scale, codes, sums)]).reshape(*x.shape[:-1], -1)


def assert_encodes_like_gguf(x, qtype):
    values = x.detach().float().contiguous().numpy()
    with np.errstate(all="ignore"):
        expected = encode_q8_k(values) if qtype == Type.Q8_K else gguf.quants.quantize(values, qtype)
    with guarded_allocations():
        actual = quantize(x, qtype)
    np.testing.assert_array_equal(actual.numpy(), expected, strict=True)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@for_all_quantizers
@for_all_dtypes
def test_equals_gguf_on_random_values(qtype, dtype):
    # From scales that are subnormal in float16 to the largest values of that type.
    x = torch.randn(64, 2304) * torch.logspace(-7, 4, 64)[:, None]
    assert_encodes_like_gguf(x.to(dtype), qtype)


@for_all_quantizers
def test_equals_gguf_on_ties(qtype):
    # Few distinct values make peaks of both signs in one block, and values halfway between two codes.
    rows = [torch.randint(-limit, limit + 1, (16, 256)) / 4 for limit in (1, 2, 15, 16, 24, 31, 32, 254)]
    assert_encodes_like_gguf(torch.cat(rows), qtype)


@for_all_quantizers
def test_equals_gguf_just_below_ties(qtype):
    x = torch.full((4, 256), 0.5).nextafter(torch.tensor(0.0)) * torch.tensor([[1], [-1], [1], [-1]])
    x[:, ::32] = torch.tensor([[1], [1], [127], [127]])
    assert_encodes_like_gguf(x, qtype)


def test_mxfp4_takes_the_logarithm_in_float32():
    # Rounded to float32, the logarithm of the float just under 2^-20 is -20.
    assert_encodes_like_gguf(torch.full((32,), 2.0**-20).nextafter(torch.tensor(0.0)), Type.MXFP4)


@for_all_quantizers
@pytest.mark.parametrize("value", [0.0, -0.0, 1e-45, 1e-38, -1e-38, 1e-11, 3.0, -0.37])
def test_degenerate_blocks_decode_to_finite_values(qtype, value):
    x = torch.full((2, 256), value)
    x[1, ::2] *= 0.5
    decoded = dequantize(quantize(x, qtype), qtype, torch.float32)
    # A NaN fails this too. Scales too small for their field become zero, and nothing is further off than that.
    assert ((decoded - x).abs() <= x[0, 0].abs()).all()


@for_all_quantizers
@pytest.mark.parametrize("value", [0.0, 1e-11, 3.0, -0.37])
def test_equals_gguf_on_constant_blocks(qtype, value):
    assert_encodes_like_gguf(torch.full((256,), value), qtype)


def test_mxfp4_keeps_values_below_its_range_of_scales():
    x = torch.full((32,), 3 * 2.0**-128)
    assert torch.equal(dequantize(quantize(x, Type.MXFP4), Type.MXFP4, torch.float32), x)


def test_any_leading_shape_and_strides():
    x = torch.randn(3, 64, 96)
    for view in (x, x[0, 0], x[..., 1:65], x[:, :2], x.mT, x[0, :1].expand(4, -1), torch.nn.Parameter(x)):
        assert_encodes_like_gguf(view, Type.Q5_1)


def test_empty():
    assert quantize(torch.empty(0, 64), Type.Q4_0).shape == (0, 36)
    assert quantize(torch.empty(2, 0), Type.Q4_0).shape == (2, 0)


@pytest.mark.parametrize("value", ["nan", "inf", "-inf"])
def test_names_an_element_that_is_not_finite(value):
    x = torch.randn(100, 4096)
    x[77, 3000] = float(value)
    with pytest.raises(ValueError, match=f"x must be finite, got {value} in row 77, column 3000"):
        quantize(x, Type.Q8_0)
