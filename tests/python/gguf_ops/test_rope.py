import pytest
import torch

from gguf_ops import rope_
from tests.python.gguf_ops.oracle import assert_identical, assert_rounded_once, for_all_dtypes
from tests.support.gpu import capture, require_gpu_memory, requires_gpu
from tests.support.memory import Guarded

pytestmark = [requires_gpu, pytest.mark.parametrize("interleaved", [False, True])]


def reference(x, rotary_dim, start_pos, freq_base, interleaved):
    """A pair is a complex number, and turning it is a multiplication."""
    pair = torch.arange(rotary_dim // 2, device=x.device)
    first, second = (2 * pair, 2 * pair + 1) if interleaved else (pair, pair + rotary_dim // 2)
    positions = start_pos + torch.arange(x.shape[1], device=x.device, dtype=torch.float64)
    angles = positions[:, None, None] * freq_base ** (-2 * pair.double() / rotary_dim)
    result = x.double()
    turned = torch.complex(result[..., first], result[..., second]) * torch.polar(torch.ones_like(angles), angles)
    result[..., first], result[..., second] = turned.real, turned.imag
    return result


def check(x, rotary_dim, interleaved, start_pos=5, freq_base=10_000.0):
    before = x.copy_(torch.randn(x.shape, generator=torch.Generator().manual_seed(0))).clone()
    assert rope_(x, rotary_dim, start_pos, freq_base, interleaved=interleaved) is x
    assert_rounded_once(x, reference(before, rotary_dim, start_pos, freq_base, interleaved))
    assert_identical(x[..., rotary_dim:], before[..., rotary_dim:])


@for_all_dtypes
@pytest.mark.parametrize(
    ("width", "rotary_dim"), [(128, 128), (128, 32), (80, 20), (7, 6), (2, 2), (8, 0), (2200, 2064)]
)
def test_equals_the_formula(interleaved, dtype, width, rotary_dim):
    for offset in (0, 1):
        x = Guarded((2, 3, 19, width), dtype, "cuda", offset=offset)
        check(x.tensor, rotary_dim, interleaved)
        x.check()


def test_late_positions_lose_no_accuracy(interleaved):
    check(torch.empty(1, 4, 2, 128, device="cuda"), 128, interleaved, start_pos=10_000_000, freq_base=500_000.0)


def test_slice_of_a_fused_projection(interleaved):
    qkv = torch.zeros(2, 5, 3, 4, 64, dtype=torch.bfloat16, device="cuda")
    check(qkv[:, :, 1], 64, interleaved)
    assert not qkv[:, :, ::2].any()


def test_heads_before_positions_in_memory(interleaved):
    check(torch.empty(2, 4, 5, 64, dtype=torch.float16, device="cuda").transpose(1, 2), 64, interleaved)


@pytest.mark.parametrize("shape", [(0, 2, 2, 8), (2, 0, 2, 8), (2, 2, 0, 8)])
def test_empty(interleaved, shape):
    check(torch.empty(shape, device="cuda"), 8, interleaved)


def test_graph_replay(interleaved):
    x = torch.ones(1, 3, 2, 64, device="cuda")
    graph, _ = capture(lambda: rope_(x, 64, 9, 10_000.0, interleaved=interleaved))
    expected = reference(x, 64, 9, 10_000.0, interleaved)
    graph.replay()
    assert_rounded_once(x, expected)


def test_autograd_notices_the_write(interleaved):
    x = torch.ones(1, 1, 1, 8, device="cuda")
    product = (x * torch.ones_like(x, requires_grad=True)).sum()
    rope_(x, 8, 1, 10_000.0, interleaved=interleaved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


def test_huge_more_than_2_to_the_31_elements(interleaved):
    require_gpu_memory(5)
    x = torch.ones(1, 262_145, 64, 128, dtype=torch.float16, device="cuda")
    expected = reference(x[:, -1:], 128, 262_144, 10_000.0, interleaved)
    assert_rounded_once(rope_(x, 128, 0, 10_000.0, interleaved=interleaved)[:, -1:], expected)
