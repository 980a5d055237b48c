"""Inputs and comparisons that the test files share."""

import pytest
import torch

from tests.python.moe_ops.reference import BLOCK, FP8
from tests.support.memory import bits, guarded_allocations

HALVES = [torch.bfloat16, torch.float16]
FLOATS = [torch.float32, *HALVES]

each_half = pytest.mark.parametrize("dtype", HALVES, ids=str)
each_float = pytest.mark.parametrize("dtype", FLOATS, ids=str)
each_scale_format = pytest.mark.parametrize(
    ("power_of_two", "ue8m0"), [(False, False), (True, False), (False, True)], ids=["exact", "pow2", "ue8m0"]
)


def generator(*key):
    return torch.Generator().manual_seed(hash(key) % 2**31)


def normal(*shape, dtype=torch.float32, device="cpu", seed=0):
    return torch.randn(shape, generator=generator(seed, *shape)).to(dtype).to(device)


def uneven(rows, columns, dtype, seed=0):
    """Every block has a magnitude of its own, so that a scale in the wrong place shows."""
    spread = normal(rows, 1, seed=seed + 1).exp() * normal(1, columns, seed=seed + 2).exp()
    return (normal(rows, columns, seed=seed) * spread).to(dtype)


def misaligned(tensor):
    """A contiguous copy that starts one element past an aligned address."""
    memory = torch.empty(tensor.numel() + 1, dtype=tensor.dtype, device=tensor.device)
    return memory[1:].view(tensor.shape).copy_(tensor)


def strided(tensor):
    """A copy with a gap after every element."""
    return torch.empty((*tensor.shape, 2), dtype=tensor.dtype, device=tensor.device)[..., 0].copy_(tensor)


each_layout = pytest.mark.parametrize("layout", [torch.clone, misaligned, strided], ids=lambda f: f.__name__)


def route(tokens, slots, experts, unused=0.25, device="cuda"):
    """Distinct ids for each token, some of them -1, and the counts of the experts."""
    rng = generator(tokens, slots, experts)
    ids = torch.rand(tokens, experts, generator=rng).topk(slots).indices.int()
    ids[torch.rand(tokens, slots, generator=rng) < unused] = -1
    return ids.to(device), ids[ids >= 0].bincount(minlength=experts).tolist()


def guarded(operator, *args):
    """Call with poisoned outputs and workspaces, and check the bytes around them."""
    with guarded_allocations():
        return operator(*args)


def assert_same(actual, expected):
    """Equal shapes, dtypes and bits, for tensors or sequences of them."""
    if isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    torch.testing.assert_close(bits(actual.detach()).cpu(), bits(expected.detach()).cpu(), rtol=0, atol=0)


def assert_rounded_once(actual, exact, dtype, atol=1e-5):
    """Within half a unit of `dtype`, plus what float32 arithmetic leaves."""
    assert actual.dtype == dtype
    rtol = torch.finfo(dtype).eps / 2 + 1e-5
    torch.testing.assert_close(actual.detach().cpu().float(), exact.detach().cpu().float(), rtol=rtol, atol=atol)


def assert_within_a_step(codes, scales, expected_codes, expected_scales):
    """For 1 x 128 blocks of values that a fast exponential may have moved: nearly all codes are the same."""
    assert (codes.dtype, codes.shape) == (FP8, expected_codes.shape)
    ratio = scales.cpu() / expected_scales
    agree = (ratio - 1).abs() < 1e-5
    assert (agree | (ratio == 2) | (ratio == 0.5)).all()
    assert (~agree).sum() <= agree.numel() // 1000
    steps = (bits(codes).cpu().int() - bits(expected_codes).int()).abs()
    steps = steps[agree.repeat_interleave(BLOCK, 1)[:, : codes.shape[1]]]
    assert (steps <= 1).all()
    assert steps.sum() <= 1 + steps.numel() // 500
