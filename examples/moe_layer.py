"""A mixture-of-experts layer made of grouped_gemm's operators, checked against a loop over the experts in float64.

Run it on a GPU: python examples/moe_layer.py
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from grouped_gemm import ops


def swiglu(x: Tensor) -> Tensor:
    gate, value = x.chunk(2, dim=-1)
    return F.silu(gate) * value


def moe_layer(x: Tensor, w_up: Tensor, w_down: Tensor, probs: Tensor, ids: Tensor) -> Tensor:
    """x is [T, H], w_up [E, H, 2F] and w_down [E, F, H]; probs and ids are [T, K]. Nothing waits for the GPU."""
    # torch.bincount would wait, to find the largest id.
    counts = ids.new_zeros(len(w_up)).index_add_(0, ids.flatten(), torch.ones_like(ids).flatten())
    rows, row_id_map = ops.permute(x, ids)
    hidden = swiglu(ops.gmm(rows, w_up, counts))
    return ops.unpermute(ops.gmm(hidden, w_down, counts), row_id_map, probs)


def expert_loop(x: Tensor, w_up: Tensor, w_down: Tensor, probs: Tensor, ids: Tensor) -> Tensor:
    out = torch.zeros_like(x)
    for expert in range(len(w_up)):
        tokens, slots = torch.where(ids == expert)
        y = swiglu(x[tokens] @ w_up[expert]) @ w_down[expert]
        out = out.index_add(0, tokens, probs[tokens, slots, None] * y)
    return out


def main() -> None:
    tokens, width, hidden, experts, top_k = 2048, 1024, 512, 16, 4
    torch.manual_seed(0)
    with torch.device("cuda"):
        probs, ids = torch.randn(tokens, experts).softmax(dim=-1).topk(top_k)
        inputs = {
            "x": torch.randn(tokens, width).bfloat16(),
            "w_up": (torch.randn(experts, width, 2 * hidden) / width**0.5).bfloat16(),
            "w_down": (torch.randn(experts, hidden, width) / hidden**0.5).bfloat16(),
            "probs": probs,
        }
        upstream = torch.randn(tokens, width).bfloat16()

    ours = {name: tensor.clone().requires_grad_() for name, tensor in inputs.items()}
    exact = {name: tensor.double().requires_grad_() for name, tensor in inputs.items()}
    out, expected = moe_layer(**ours, ids=ids.int()), expert_loop(**exact, ids=ids)
    out.backward(upstream)
    expected.backward(upstream.double())

    results = {"output": (out, expected)} | {f"gradient of {n}": (ours[n].grad, exact[n].grad) for n in inputs}
    for name, (got, want) in results.items():
        error = ((got - want).norm() / want.norm()).item()
        print(f"{name:18} relative error {error:.1e}")
        if not error < 1e-2:  # each rounding to bfloat16 adds about 2e-3
            raise SystemExit(f"the {name} is wrong")


if __name__ == "__main__":
    main()
