"""The three calls of a sparse-attention indexer in a serving engine, each checked against plain torch."""

import argparse
from typing import Any

import torch

import deep_select

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
torch.manual_seed(0)

K, PAGE_SIZE, REQUESTS, NEXT_N = 128, 64, 3, 2
INDEXER: dict[str, Any] = {
    "return_value": False,
    "idx_oob_fill_value": -1,
    "abort_when_nan_found": False,
    "nan_marker": -1,
}


def check(name: str, slots: torch.Tensor, windows: list[torch.Tensor], tables: torch.Tensor) -> None:
    """Each row's slots must be those of its window's best keys, with -1 in the rest."""
    for row, window, table in zip(slots, windows, tables, strict=True):
        best = window.sort(descending=True, stable=True).indices[:K]
        expected = (table[best // PAGE_SIZE] * PAGE_SIZE + best % PAGE_SIZE).tolist() + [-1] * (K - len(best))
        assert sorted(row.tolist()) == sorted(expected), name
    print(f"{name}: ok")


with torch.device(parser.parse_args().device):
    lengths = torch.tensor([900, 50, 333], dtype=torch.int32)
    block_table = torch.randperm(REQUESTS * 16, dtype=torch.int32).view(REQUESTS, 16)
    requests = torch.arange(REQUESTS, dtype=torch.int32)
    paged: dict[str, Any] = dict(page_table=block_table, page_size=PAGE_SIZE, **INDEXER)

    # Decode has one row for each request. The logits are as wide as the longest context, and the table is not.
    logits, slots = torch.randn(REQUESTS, 4096), torch.empty(REQUESTS, K, dtype=torch.int32)
    deep_select.topk(logits, K, end=lengths, output_idx=slots, **paged)
    check("decode", slots, [row[:end] for row, end in zip(logits, lengths, strict=True)], block_table)

    # Speculative decode has NEXT_N rows for each request, each of which sees one key more than the one before.
    ends = lengths[:, None] + torch.arange(NEXT_N, dtype=torch.int32)
    request_of_row = requests.repeat_interleave(NEXT_N)
    logits, slots = torch.randn(REQUESTS * NEXT_N, 4096), torch.empty(REQUESTS * NEXT_N, K, dtype=torch.int32)
    deep_select.topk(logits, K, end=ends, page_table_rows=request_of_row, output_idx=slots, **paged)
    windows = [row[:end] for row, end in zip(logits, ends.flatten(), strict=True)]
    check("speculative decode", slots, windows, block_table[request_of_row])

    # Packed prefill has a row for each token, and the keys of all requests side by side.
    request_of_row = requests.repeat_interleave(lengths)
    starts = (lengths.cumsum(0) - lengths)[request_of_row]
    tokens = len(starts)
    ends = torch.arange(tokens) + 1
    logits, slots = torch.randn(tokens, tokens), torch.empty(tokens, K, dtype=torch.int32)
    deep_select.topk(
        logits, K, begin=starts, end=ends, relative=True, page_table_rows=request_of_row, output_idx=slots, **paged
    )
    windows = [row[start:end] for row, start, end in zip(logits, starts.tolist(), ends.tolist(), strict=True)]
    check("packed prefill", slots[::37], windows[::37], block_table[request_of_row[::37]])
