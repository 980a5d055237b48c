"""One training step of the experts' linear layer in block-scaled FP8, checked against float64.

moe_ops quantizes, and grouped_gemm does the three products. Each product wants its scales along the dimension that it
sums over, so every tensor is quantized in two directions.

Run it on a GPU: python examples/fp8_training_step.py
"""

import torch
from torch import Tensor

import moe_ops
from grouped_gemm import ops

BLOCK = 128

# Rounding both operands to FP8 costs about 4e-2.
LIMIT = 6e-2


def quantize_weights(weights: Tensor, transposed: bool) -> tuple[Tensor, Tensor]:
    quantize = moe_ops.fuse_stack_transpose_fp8_quant if transposed else moe_ops.fuse_stack_fp8_quant
    codes, scales = quantize(list(weights))
    return codes.unflatten(0, (len(weights), -1)), scales.unflatten(0, (len(weights), -1))


def quantize_along_tokens(rows: Tensor, counts: list[int]) -> tuple[list[Tensor], list[Tensor]]:
    width = rows.shape[1]
    codes = [rows.new_empty(width, count, dtype=torch.float8_e4m3fn) for count in counts]
    scales = [rows.new_empty(count // BLOCK, width, dtype=torch.float32) for count in counts]
    moe_ops.fuse_transpose_split_fp8_quant(rows, None, codes, scales, counts)
    return codes, scales


def step(x: Tensor, weights: Tensor, target: Tensor, counts: list[int], main_grad: Tensor) -> tuple[Tensor, Tensor]:
    """Return the output and the gradient of ``x`` under a squared error, and add the weights' to ``main_grad``.

    ``x`` is [M, I], grouped by expert, and ``weights`` is [E, O, I]. Only the weight gradient needs the counts to be
    multiples of 128, as ``moe_ops.tokens_unzip_stable`` pads them.
    """
    sizes = torch.tensor(counts)
    y = ops.gmm_fp8(*moe_ops.quantize_fp8(x), *quantize_weights(weights, False), sizes)
    d_y = y - target
    d_x = ops.gmm_fp8(*moe_ops.quantize_fp8(d_y), *quantize_weights(weights, True), sizes)
    ops.gmm_fp8_wgrad(
        *quantize_along_tokens(d_y, counts), *quantize_along_tokens(x, counts), out=main_grad, accumulate=True
    )
    return y, d_x


def main() -> None:
    counts, inputs, outputs = [384, 0, 1024, 128], 1024, 768
    torch.manual_seed(0)
    with torch.device("cuda"):
        x, target = torch.randn(sum(counts), inputs).bfloat16(), torch.randn(sum(counts), outputs).bfloat16()
        master = torch.randn(len(counts), outputs, inputs) / inputs**0.5
    main_grad = torch.zeros_like(master)
    y, d_x = step(x, master.bfloat16(), target, counts, main_grad)

    def exact_loss(rows: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        product = torch.cat([group @ matrix.T for group, matrix in zip(rows.split(counts), weights, strict=True)])
        return (product - target).square().sum() / 2, product

    exact_x, exact_weights = x.double().requires_grad_(), master.double().requires_grad_()
    loss, exact_y = exact_loss(exact_x, exact_weights)
    exact_d_x, exact_d_weights = torch.autograd.grad(loss, [exact_x, exact_weights])
    results = {
        "output": (y, exact_y),
        "input gradient": (d_x, exact_d_x),
        "weight gradient": (main_grad, exact_d_weights),
    }
    for name, (got, expected) in results.items():
        error = ((got - expected).norm() / expected.norm()).item()
        print(f"{name:16} relative error {error:.1e}")
        if not error < LIMIT:
            raise SystemExit(f"{name}: the error is above {LIMIT}")

    master -= 3e-4 * main_grad
    print(f"the step takes the loss from {loss:.3g} to {exact_loss(exact_x, master.double())[0]:.3g}")


if __name__ == "__main__":
    main()
