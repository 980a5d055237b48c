"""The operators in plain torch. Those with arithmetic work in float64, and autograd supplies the gradients."""

import torch


def gmm(a, b, sizes, trans_a=False, trans_b=False):
    a, b = a.double(), b.double()
    split = [*sizes, len(a) - sum(sizes)]
    *groups, unowned = a.split(split)
    if trans_a:
        return torch.stack([x.T @ y for x, y in zip(groups, b.split(split), strict=False)])
    weights = b.mT if trans_b else b
    products = [x @ w for x, w in zip(groups, weights, strict=True)]
    return torch.cat([*products, a.new_zeros(len(unowned), weights.shape[-1])])


def permute(x, ids, num_out_tokens=None):
    ids = ids.view(len(x), -1)
    order = ids.flatten().argsort(stable=True)
    kept = num_out_tokens or len(order)
    positions = order.argsort()
    row_id_map = positions.where(positions < kept, -1).view(ids.shape).T.flatten().int()
    rows = x[order[:kept] // ids.shape[1]]
    return torch.cat([rows, x.new_zeros(kept - len(rows), x.shape[1])]), row_id_map


def unpermute(rows, row_id_map, probs=None):
    # Entry -1 picks the row of zeros.
    picked = torch.cat([rows.double(), rows.new_zeros(1, rows.shape[1])])[row_id_map]
    if probs is None:
        return picked[: len(rows)]
    return (picked.view(*probs.T.shape, -1) * probs.T.double()[..., None]).sum(0)


def sinkhorn_passes(cost):
    """Yield the result of each pass, and its mean change of the column scales."""
    p = cost.double().exp()
    v = p.new_ones(p.shape[1])
    while True:
        u = 1 / (p.shape[0] * (p @ v + 1e-8))
        v, previous = 1 / (p.shape[1] * (u @ p + 1e-8)), v
        yield u[:, None] * p * v, (v - previous).abs().mean().item()
