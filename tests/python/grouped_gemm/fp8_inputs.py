"""FP8 operands, and what they stand for."""

import torch

FP8 = torch.float8_e4m3fn


def exact_fp8(*shape, block_rows=1, device="cuda"):
    """Small whole codes, and scales that are powers of two, so that a product has exactly one right value."""
    *stack, rows, columns = shape
    codes = torch.randint(-2, 3, shape, dtype=torch.int8, device=device).to(FP8)
    return codes, 2.0 ** torch.randint(-1, 2, (*stack, rows // block_rows, columns // 128), device=device)


def quantized(weights):
    """Codes and scales for blocks of 128 x 128."""
    blocks = weights.float().unflatten(2, (-1, 128)).unflatten(1, (-1, 128))
    scales = blocks.abs().amax((2, 4), keepdim=True) / 448
    return (blocks / scales).view(weights.shape).to(FP8), scales.squeeze((2, 4))


def decoded(codes, scales):
    block_rows = codes.shape[-2] // scales.shape[-2] if scales.shape[-2] else 1
    return codes.double() * scales.repeat_interleave(block_rows, -2).repeat_interleave(128, -1)


def wgrad_operands(tokens, outputs, inputs, device="cuda"):
    """The four lists of gmm_fp8_wgrad, and its exact result."""
    a, b = ([exact_fp8(width, n, device=device) for n in tokens] for width in (outputs, inputs))
    exact = torch.stack([decoded(*left) @ decoded(*right).T for left, right in zip(a, b, strict=True)])
    lists = [([codes for codes, _ in side], [scales.T.contiguous() for _, scales in side]) for side in (a, b)]
    return (*lists[0], *lists[1]), exact
