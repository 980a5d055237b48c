import pytest
import torch

from gguf_ops import rope_
from tests.python.gguf_ops.oracle import assert_identical, assert_rounded_once, for_all_dtypes
from tests.support.gpu import capture, on_both_devices, require_gpu_memory, requires_gpu
from tests.support.memory import Guarded

pytestmark = pytest.mark.parametrize("interleaved", [False, True])


def reference(x, rotary_dim, start_pos, freq_base, interleaved, positions=None, inv_freq=None):
    """A pair is a complex number, and turning it is a multiplication."""
    pair = torch.arange(rotary_dim // 2, device=x.device)
    first, second = (2 * pair, 2 * pair + 1) if interleaved else (pair, pair + rotary_dim // 2)
    positions = torch.arange(x.shape[1], device=x.device) if positions is None else positions
    inv_freq = freq_base ** (-2 * pair.double() / rotary_dim) if inv_freq is None else inv_freq.double()
    angles = (start_pos + positions.double())[..., None, None] * inv_freq
    result = x.double()
    turned = torch.complex(result[..., first], result[..., second]) * torch.polar(torch.ones_like(angles), angles)
    result[..., first], result[..., second] = turned.real, turned.imag
    return result


def check(x, rotary_dim, interleaved, start_pos=5, freq_base=10_000.0, **tables):
    before = x.copy_(torch.randn(x.shape, generator=torch.Generator().manual_seed(0))).clone()
    assert rope_(x, rotary_dim, start_pos, freq_base, interleaved=interleaved, **tables) is x
    assert_rounded_once(x, reference(before, rotary_dim, start_pos, freq_base, interleaved, **tables))
    assert_identical(x[..., rotary_dim:], before[..., rotary_dim:])


@for_all_dtypes
@pytest.mark.parametrize(
    ("width", "rotary_dim"), [(128, 128), (128, 32), (80, 20), (7, 6), (2, 2), (8, 0), (2200, 2064)]
)
@on_both_devices
def test_equals_the_formula(device, interleaved, dtype, width, rotary_dim):
    for offset in (0, 1):
        x = Guarded((2, 3, 19, width), dtype, device, offset=offset)
        check(x.tensor, rotary_dim, interleaved)
        x.check()


@on_both_devices
@pytest.mark.parametrize("given", [["positions"], ["inv_freq"], ["positions", "inv_freq"]], ids="-".join)
def test_given_positions_and_frequencies(device, interleaved, given):
    tables = {
        "positions": torch.tensor([[7, 131_000], [0, -3], [7, 2]], dtype=torch.int32, device=device).T,
        "inv_freq": torch.logspace(0, -5, 32, device=device)[::2],
    }
    check(torch.empty(2, 3, 4, 40, device=device), 32, interleaved, **{name: tables[name] for name in given})


@on_both_devices
def test_late_positions_lose_no_accuracy(device, interleaved):
    check(torch.empty(1, 4, 2, 128, device=device), 128, interleaved, start_pos=10_000_000, freq_base=500_000.0)


@on_both_devices
def test_slice_of_a_fused_projection(device, interleaved):
    qkv = torch.zeros(2, 5, 3, 4, 64, dtype=torch.bfloat16, device=device)
    check(qkv[:, :, 1], 64, interleaved)
    assert not qkv[:, :, ::2].any()


@on_both_devices
def test_heads_before_positions_in_memory(device, interleaved):
    check(torch.empty(2, 4, 5, 64, dtype=torch.float16, device=device).transpose(1, 2), 64, interleaved)


@pytest.mark.parametrize("shape", [(0, 2, 2, 8), (2, 0, 2, 8), (2, 2, 0, 8)])
@on_both_devices
def test_empty(device, interleaved, shape):
    check(torch.empty(shape, device=device), 8, interleaved)


@requires_gpu
def test_graph_replay(interleaved):
    x = torch.ones(1, 3, 2, 64, device="cuda")
    graph, _ = capture(lambda: rope_(x, 64, 9, 10_000.0, interleaved=interleaved))
    expected = reference(x, 64, 9, 10_000.0, interleaved)
    graph.replay()
    assert_rounded_once(x, expected)


@on_both_devices
def test_autograd_notices_the_write(device, interleaved):
    x = torch.ones(1, 1, 1, 8, device=device)
    product = (x * torch.ones_like(x, requires_grad=True)).sum()
    rope_(x, 8, 1, 10_000.0, interleaved=interleaved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


@requires_gpu
def test_huge_more_than_2_to_the_31_elements(interleaved):
    require_gpu_memory(5)
    x = torch.ones(1, 262_145, 64, 128, dtype=torch.float16, device="cuda")
    expected = reference(x[:, -1:], 128, 262_144, 10_000.0, interleaved)
    assert_rounded_once(rope_(x, 128, 0, 10_000.0, interleaved=interleaved)[:, -1:], expected)
