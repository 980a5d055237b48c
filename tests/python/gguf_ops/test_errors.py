"""Arguments are checked before the device is, so nearly all of this needs no GPU."""

import re

import pytest
import torch

from gguf_ops import dequantize, embed, linear, linear_experts, quantize, rmsnorm, rope_
from tests.python.gguf_ops.oracle import Type
from tests.support.gpu import requires_gpu
from tests.support.memory import guarded_allocations

DATA = torch.zeros(4, 36, dtype=torch.uint8)
HALVES = torch.zeros(4, 64, dtype=torch.float16)
X = torch.zeros(1, 2, 3, 32)
IDS = torch.zeros(2, dtype=torch.int64)

VALID = {
    dequantize: {"data": DATA, "qtype": Type.Q4_0},
    embed: {"ids": IDS, "data": DATA, "qtype": Type.Q4_0},
    linear: {"x": HALVES, "data": DATA, "qtype": Type.Q4_0},
    linear_experts: {"x": HALVES[:2], "data": DATA[None], "qtype": Type.Q4_0, "ids": IDS[:, None]},
    quantize: {"x": X, "qtype": Type.Q4_0},
    rmsnorm: {"x": X, "weight": X[0, 0, 0], "eps": 1e-6},
    rope_: {"x": X, "rotary_dim": 32, "start_pos": 0, "freq_base": 1e4, "interleaved": True},
}

QUANTIZERS = "Q4_0 (2), Q4_1 (3), Q5_0 (6), Q5_1 (7), Q8_0 (8), Q8_K (15), TQ1_0 (34), TQ2_0 (35), MXFP4 (39)"

CASES = [
    (dequantize, {"data": DATA.numpy()}, TypeError, "data must be a torch"),
    (dequantize, {"data": DATA.char()}, TypeError, "data must be uint8, got int8"),
    (dequantize, {"data": DATA[0, 0]}, ValueError, "data must be at least 1-dimensional"),
    (dequantize, {"data": DATA[:, :35]}, ValueError, "whole number of Q4_0 blocks of 18 bytes, got 35"),
    (dequantize, {"qtype": Type.I8}, ValueError, "can be decoded, got 24; these are F32 (0), F16 (1)"),
    (dequantize, {"qtype": 2**32 + 2}, ValueError, "can be decoded, got 4294967298"),
    (dequantize, {"qtype": "Q4_0"}, TypeError, "qtype must be an int, got str"),
    (dequantize, {"qtype": 2.0}, TypeError, "qtype must be an int, got float"),
    (dequantize, {"dtype": torch.float64}, TypeError, "dtype must be float32, bfloat16 or float16, got float64"),
    (dequantize, {"dtype": "float16"}, TypeError, "dtype must be a torch dtype"),
    (dequantize, {"out": HALVES.float()}, TypeError, "out must be float16, as the dtype argument says, got float32"),
    (dequantize, {"out": HALVES[:3]}, ValueError, "out must have shape [4, 64], got [3, 64]"),
    (dequantize, {"out": HALVES.view(64, 4).T}, ValueError, "out must have contiguous rows"),
    (dequantize, {"out": HALVES[:1].expand(4, -1)}, ValueError, "out must not overlap itself"),
    (dequantize, {"data": HALVES.view(torch.uint8)[:, :36], "out": HALVES}, ValueError, "out must not overlap data"),
    (dequantize, {"out": HALVES.clone().requires_grad_()}, ValueError, "out must not require grad"),
    (embed, {"ids": IDS.float()}, TypeError, "ids must be int32 or int64, got float32"),
    (embed, {"ids": [0]}, TypeError, "ids must be a torch"),
    (embed, {"data": DATA[0]}, ValueError, "data must be 2-dimensional"),
    (embed, {"qtype": Type.Q8_0}, ValueError, "whole number of Q8_0 blocks of 34 bytes, got 36"),
    (linear, {"x": HALVES[:, :32]}, ValueError, "x must have the 64 elements that a row of data holds as Q4_0, got 32"),
    (linear, {"x": torch.zeros(5000, 32)}, ValueError, "x must have the 64 elements"),
    (linear, {"x": HALVES.double()}, TypeError, "x must be float32, bfloat16 or float16, got float64"),
    (linear, {"x": HALVES[0, 0]}, ValueError, "x must be at least 1-dimensional"),
    (linear, {"x": [1.0]}, TypeError, "x must be a torch"),
    (linear, {"data": DATA[None]}, ValueError, "data must be 2-dimensional"),
    (linear, {"data": HALVES}, TypeError, "data must be uint8, got float16"),
    (linear, {"bias": torch.zeros(5)}, ValueError, "bias must have shape [4], got [5]"),
    (linear, {"bias": IDS.repeat(2)}, TypeError, "bias must be float32, bfloat16 or float16, got int64"),
    (linear_experts, {"x": HALVES}, ValueError, "x must have the shape [2, inputs] or [2, 1, inputs]"),
    (linear_experts, {"data": DATA}, ValueError, "data must be 3-dimensional"),
    (linear_experts, {"ids": IDS}, ValueError, "ids must be 2-dimensional"),
    (linear_experts, {"ids": torch.zeros(2, 1)}, TypeError, "ids must be int32 or int64"),
    (quantize, {"qtype": Type.Q4_K}, ValueError, f"can be quantized, got Q4_K (12); these are {QUANTIZERS}"),
    (quantize, {"qtype": Type.TQ2_0}, ValueError, "whole number of TQ2_0 blocks of 256 elements, got 32"),
    (quantize, {"x": X.double()}, TypeError, "x must be float32, bfloat16 or float16, got float64"),
    (quantize, {"x": torch.zeros(())}, ValueError, "x must be at least 1-dimensional"),
    (rmsnorm, {"weight": torch.zeros(31)}, ValueError, "weight must have shape [32], got [31]"),
    (rmsnorm, {"weight": IDS}, TypeError, "weight must be float32, bfloat16 or float16, got int64"),
    (rmsnorm, {"eps": -0.5}, ValueError, "eps must be finite and not negative, got -0.5"),
    (rmsnorm, {"eps": float("nan")}, ValueError, "eps must be finite"),
    (rmsnorm, {"eps": None}, TypeError, "eps must be a float, got NoneType"),
    (rope_, {"positions": IDS}, ValueError, "positions must have shape [1, 2], got [2]"),
    (rope_, {"positions": torch.zeros(1, 2)}, TypeError, "positions must be int32 or int64"),
    (rope_, {"inv_freq": torch.ones(32)}, ValueError, "inv_freq must have shape [16], got [32]"),
    (rope_, {"inv_freq": X[0, 0, 0, :16]}, ValueError, "x must not overlap inv_freq"),
    (rope_, {"x": X[0]}, ValueError, "x must be 4-dimensional"),
    (rope_, {"x": X.int()}, TypeError, "x must be float32, bfloat16 or float16, got int32"),
    (rope_, {"x": X[..., ::2]}, ValueError, "x must have a contiguous last dimension"),
    (rope_, {"x": X.expand(2, -1, -1, -1)}, ValueError, "x must not overlap itself"),
    (rope_, {"x": X.clone().requires_grad_()}, ValueError, "x must not require grad"),
    (rope_, {"rotary_dim": 34}, ValueError, "rotary_dim must be between 0 and 32, got 34"),
    (rope_, {"rotary_dim": 7}, ValueError, "rotary_dim must be even, got 7"),
    (rope_, {"start_pos": -1}, ValueError, "start_pos must be between 0 and"),
    (rope_, {"freq_base": 0}, ValueError, "freq_base must be finite and positive"),
    (rope_, {"interleaved": "yes"}, TypeError, "interleaved must be a bool"),
]


@pytest.mark.parametrize(("operator", "changes", "error", "message"), CASES, ids=[case[-1][:50] for case in CASES])
def test_bad_argument_raises_before_any_allocation(operator, changes, error, message):
    with guarded_allocations() as seen, pytest.raises(error, match=re.escape(message)):
        operator(**VALID[operator] | changes)
    assert not seen.allocations


@requires_gpu
@pytest.mark.parametrize(
    ("operator", "name", "tensor", "message"),
    [
        (dequantize, "out", HALVES, "out must be on the device of data"),
        (embed, "data", DATA, "data must be on the device of ids"),
        (linear, "x", HALVES, "data must be on the device of x"),
        (rmsnorm, "x", X, "weight must be on the device of x"),
        (quantize, "x", X, "x must be on cpu"),
    ],
)
def test_wrong_device(operator, name, tensor, message):
    with pytest.raises(ValueError, match=message):
        operator(**VALID[operator] | {name: tensor.cuda()})
