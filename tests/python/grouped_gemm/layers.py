"""Random layers of experts, and their results in float64."""

import torch
import torch.nn.functional as F

from tests.python.grouped_gemm.fp8_inputs import decoded, quantized


def random_layer(tokens, experts, slots, width, inner, dtype=torch.bfloat16, *, fp8=False, device="cuda"):
    """The arguments of moe, by name. The ids are independent, so a token may have an expert twice."""
    with torch.device(device):
        layer = {
            "x": torch.randn(tokens, width).to(dtype),
            "ids": torch.randint(max(experts, 1), (tokens, slots)),
            "probs": torch.rand(tokens, slots) + 0.1,
            "w_up": (torch.randn(experts, 2 * inner, width) / width**0.5).to(dtype),
            "w_down": (torch.randn(experts, width, inner) / inner**0.5).to(dtype),
        }
        for name in ("up", "down") if fp8 else ():
            # Blocks of unlike sizes show a scale that is taken from the wrong place.
            codes, scales = quantized(layer[f"w_{name}"])
            layer |= {f"w_{name}": codes, f"{name}_scales": scales * (0.5 + torch.rand_like(scales))}
    return layer


def exact_layer(x, ids, probs, w_up, w_down, up_scales=None, down_scales=None):
    if up_scales is not None:
        w_up, w_down = decoded(w_up, up_scales), decoded(w_down, down_scales)
    x, probs = x.double(), probs.double()
    y = torch.zeros_like(x)
    for expert, (up, down) in enumerate(zip(w_up.double(), w_down.double(), strict=True)):
        tokens, slots = torch.where(ids == expert)
        gate, value = (x[tokens] @ up.T).chunk(2, dim=1)
        y = y.index_add(0, tokens, probs[tokens, slots, None] * (F.silu(gate) * value @ down.T))
    return y


def assert_near(got, exact, limit):
    """Each row is held to a limit too, since one wrong row among thousands would hardly change the error of all."""
    assert got.shape == exact.shape
    error, size = (got.double() - exact).norm(dim=-1), exact.norm(dim=-1)
    assert error.norm() <= limit * size.norm()
    # A row may be small because its terms cancel, and their errors do not.
    typical = size.norm() / size.count_nonzero().clamp(min=1).sqrt()
    assert (error <= 5 * limit * size.maximum(typical)).all()


def limit_of(layer):
    return 0.07 if "up_scales" in layer else 0.01 if layer["x"].dtype == torch.bfloat16 else 0.002
