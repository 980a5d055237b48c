"""One decoding step of sparse attention: score each request's cached keys, and attend to the best 512."""

import argparse

import torch

import deep_select

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
device = parser.parse_args().device

page_size, pages_per_request, head_size, k = 64, 128, 32, 512
lengths = torch.tensor([8192, 3000, 100, 5555], dtype=torch.int32, device=device)
batch = len(lengths)

# The cache is one pool of pages, of which each request owns some, in any order.
keys = torch.randn(batch * pages_per_request, page_size, head_size, device=device).bfloat16()
page_table = torch.randperm(len(keys), dtype=torch.int32, device=device).view(batch, pages_per_request)
queries = torch.randn(batch, head_size, device=device).bfloat16()
scores = torch.einsum("bd,bnd->bn", queries, keys[page_table].flatten(1, 2))

# Scores past a request's length are ignored, so they need no mask. The indices come back as slots of the pool.
values, slots = deep_select.topk(
    scores, k, end=lengths, page_table=page_table, page_size=page_size, indices_type=torch.int32, idx_oob_fill_value=-1
)

# A request with fewer than k keys has -1 in its spare slots, and -inf as their scores, so they get no weight.
chosen_keys = keys.flatten(0, 1)[slots.clamp(min=0)]
weights = (values.float() / head_size**0.5).softmax(-1)
output = torch.einsum("bk,bkd->bd", weights, chosen_keys.float())

live = slots >= 0
torch.testing.assert_close(torch.einsum("bd,bkd->bk", queries, chosen_keys)[live], values[live], atol=0.1, rtol=0.02)
print("keys chosen per request:", live.sum(-1).tolist())
print("output:", list(output.shape))
