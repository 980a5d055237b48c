"""Every kernel once, at ragged sizes and small enough to run under compute-sanitizer."""

import torch

from gguf_ops import dequantize, linear, linear_experts, rmsnorm, rope_
from tests.python.gguf_ops.oracle import SIZES, Type, assert_accurate, for_types, randn, random_matrix
from tests.support.gpu import requires_gpu

pytestmark = requires_gpu

# One for each way of reaching a block's bytes: aligned, at even and at odd addresses, with a codebook, and floats.
for_some_types = for_types([Type.Q4_K, Type.Q6_K, Type.MXFP4, Type.IQ2_XXS, Type.F16])


@for_some_types
def test_linear(qtype):
    # On an H100 the long rows are split in a cluster, and their panels of x take turns.
    for outputs, chunks, cases in ((38, 9, (1, 13, 40, 130)), (18, 57, (16,)), (2200, 1, (3, 70))):
        width = 256 * chunks + SIZES[qtype][0] % 256
        data, weight = random_matrix(qtype, outputs, width, device="cuda")
        assert torch.equal(dequantize(data, qtype, torch.float32), weight)
        for tokens in cases:
            x = randn(tokens, width, dtype=torch.float32 if tokens == 1 else torch.bfloat16, device="cuda")
            assert_accurate(linear(x, data, qtype), x, weight)


@for_types([Type.Q8_0, Type.F16])
def test_linear_on_tensors_that_end_inside_a_packet(qtype):
    width = 96 + SIZES[qtype][0] % 32
    for outputs in (4, 17):
        data, weight = random_matrix(qtype, outputs, width, device="cuda")
        x = randn(1, width, dtype=torch.float16, device="cuda")
        assert data.nbytes % 16 != 0
        assert_accurate(linear(x, data, qtype), x, weight)


@for_some_types
def test_linear_experts(qtype):
    data, weights = random_matrix(qtype, 2, 70, 768, device="cuda")
    for tokens in (2, 40):
        x, ids = randn(tokens, 768, dtype=torch.float16, device="cuda"), torch.tensor([[1, 2]] * tokens, device="cuda")
        y = linear_experts(x, data, qtype, ids)
        assert_accurate(y[:, 0], x, weights[1])
        assert not y[:, 1].any()


def test_layers():
    x = rmsnorm(randn(2, 3, 5, 72, device="cuda"), torch.ones(72, device="cuda"), 0)
    rope_(x, 64, interleaved=False, positions=torch.ones(2, 3, dtype=torch.int32, device="cuda"))
    torch.testing.assert_close(x.square().mean(-1), x.new_ones(2, 3, 5))
