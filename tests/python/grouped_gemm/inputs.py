"""Inputs whose sums are exact in float32, so that a right result has exactly one value."""

import torch


def integers(*shape, dtype=torch.bfloat16):
    return torch.randint(-4, 5, shape, dtype=dtype, device="cuda")


def assert_exact(got, exact):
    """``got`` is the exact result, rounded once."""
    torch.testing.assert_close(got, exact.to(got.dtype), rtol=0, atol=0)
