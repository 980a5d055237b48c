"""Plain PyTorch statements of the operators: the tests' oracles and the benchmark's rivals."""

import itertools

import torch
import torch.nn.functional as F

FP8 = torch.float8_e4m3fn
BLOCK = 128


def round_up(count, multiple):
    return -(-count // multiple) * multiple


def quantize(blocks, dims, power_of_two, floor=0.0):
    """The FP8 rule on float32 blocks that span `dims`. Returns the codes and the scales."""
    amax = blocks.abs().amax(dims, keepdim=True).clamp(min=floor)
    # `448 / amax` would multiply by a rounded reciprocal.
    multiplier = torch.full_like(amax, 448.0) / amax
    multiplier = torch.where(amax == 0, 1.0, multiplier.clamp(max=torch.finfo(torch.float32).max))
    if power_of_two:
        multiplier = multiplier / (2 * torch.frexp(multiplier).mantissa)
    return (blocks * multiplier).clamp(-448, 448).to(FP8), multiplier.reciprocal().squeeze(dims)


def quantize_rows(x, power_of_two):
    """Quantizes a float32 matrix in 1 x 128 blocks, of which the last may be short."""
    rows, width = x.shape
    padded = round_up(width, BLOCK)
    blocks = F.pad(x, (0, padded - width)).reshape(rows, padded // BLOCK, BLOCK)
    codes, scales = quantize(blocks, 2, power_of_two)
    return codes.reshape(rows, padded)[:, :width], scales


def dequantize_rows(codes, scales):
    return codes.float() * scales.repeat_interleave(BLOCK, 1)[:, : codes.shape[1]]


def pack_ue8m0(scales):
    """Packs the exponent bytes of each four scales along a row into an int32."""
    rows, blocks = scales.shape
    packed = scales.new_zeros(rows, round_up(blocks, 4), dtype=torch.uint8)
    packed[:, :blocks] = scales.view(torch.int32) >> 23
    return packed.flatten().view(torch.int32).reshape(rows, packed.shape[1] // 4)


def swiglu(x, scale=None):
    """In float32, unrounded."""
    gate, value = x.float().chunk(2, -1)
    y = F.silu(gate) * value
    return y if scale is None else y * scale.float().reshape(-1, 1)


def swiglu_backward(x, scale, grad):
    """The closed form of the gradients, which a compiler can fuse. Tests use autograd."""
    gate, value = x.float().chunk(2, -1)
    z = gate.sigmoid()
    u = grad.float() if scale is None else grad.float() * scale.float().reshape(-1, 1)
    dx = torch.cat([u * value * z * (1 + gate * (1 - z)), u * gate * z], -1).to(x.dtype)
    if scale is None:
        return dx
    return dx, (grad.float() * gate * z * value).sum(-1).to(scale.dtype)


def transpose_split_quant(x, input_scales, counts, power_of_two, ue8m0=False):
    if input_scales is not None:
        x = dequantize_rows(x, input_scales).bfloat16()
    outs, scales = [], []
    for piece in x.split(counts):
        codes, scale = quantize_rows(piece.T.float(), power_of_two or ue8m0)
        outs.append(codes.contiguous())
        scales.append((pack_ue8m0(scale) if ue8m0 else scale).T.contiguous())
    return outs, scales


def stack_quant(matrices, transpose, power_of_two, ue8m0=False, transpose_scales=False):
    stacked = torch.cat([matrix.T if transpose else matrix for matrix in matrices])
    rows, columns = stacked.shape
    blocks = stacked.float().reshape(rows // BLOCK, BLOCK, columns // BLOCK, BLOCK)
    codes, scales = quantize(blocks, (1, 3), power_of_two or ue8m0, floor=1e-10)
    if ue8m0:
        scales = pack_ue8m0(scales.repeat_interleave(BLOCK, 0))
    return codes.reshape(rows, columns), scales.T.contiguous() if transpose_scales else scales


def first_rows(counts, multiple):
    """Where each expert starts in the padded layout, and then where the last one ends."""
    return [0, *itertools.accumulate(round_up(count, multiple) for count in counts)]


def rowmap(ids, counts, multiple):
    """A running count down the tokens, under a row that holds the experts' bases. Unused slots mark a spare column.

    Inductor 2.11 fails if the bases are added after the count.
    """
    tokens, experts = len(ids), len(counts)
    marks = F.pad(torch.tensor([first_rows(counts, multiple)], device=ids.device), (0, 0, 0, tokens))
    columns = torch.where((ids >= 0) & (ids < experts), ids, experts).long()
    marks = marks.index_put((torch.arange(1, tokens + 1, device=ids.device)[:, None], columns), marks.new_ones(()))
    return torch.where(marks > 0, marks.cumsum(0) - 1, -1)[1:, :experts].int()


def rows_of_slots(row_of, ids):
    return torch.where(ids >= 0, row_of.gather(1, ids.clamp(min=0).long()), -1).long()


def unzip(x, x_scale, ids, probs, counts, multiple):
    """Has no data-dependent shape: unused slots land in a spare last row, which is cut off."""
    row_of = rowmap(ids, counts, multiple)
    rows = rows_of_slots(row_of, ids)
    total = first_rows(counts, multiple)[-1]

    def place(values):
        out = values.new_zeros(total + 1, *values.shape[2:])
        out[rows] = values
        return out[:total]

    x_out = place(x.view(torch.uint8)[:, None]).view(FP8) if x.dtype == FP8 else place(x[:, None])
    return x_out, row_of, place(probs), None if x_scale is None else place(x_scale[:, None])


def zip_prob(flat, row_of, ids):
    rows = rows_of_slots(row_of, ids)
    return torch.cat([flat, flat.new_zeros(1)])[rows]


def router_metadata(ids, expert_cumsum):
    valid = ids >= 0
    order = ids[valid].argsort(stable=True)
    return (
        F.pad(expert_cumsum, (1, 0)),
        valid.nonzero()[:, 0][order].int(),
        order.int(),
        order.argsort().int(),
        F.pad(valid.sum(1).cumsum(0), (1, 0)).int(),
    )


def rotary(x, freqs):
    """In float32, unrounded."""
    p, q = x.float().chunk(2, -1)
    cos, sin = freqs.float().cos()[:, None], freqs.float().sin()[:, None]
    return torch.cat([p * cos - q * sin, q * cos + p * sin], -1)
