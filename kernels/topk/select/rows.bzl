"""The tunings of the top-k kernels.

A row holds one kernel for each of the three value types. rule.cc picks a role for a shape, and the first row of that role
serves it. To retune for another GPU, give a row `tunings`, such as {"10.0a": {"threads": 256}}.
"""

load("//tools:defs.bzl", "grid")

def _row(name, role, threads, blocks_per_sm, loads = 0, **options):
    return {"name": name, "role": role, "threads": threads, "blocks_per_sm": blocks_per_sm, "loads": loads} | options

def _in_clusters(*rows):
    return grid.update(list(rows), needs = ["clusters"])

# Four loads are a little faster than three, but fit 64 registers only here.
_HOPPER_LOADS = {"9.0a": {"loads": 4}}

ROWS = [
    # These four need no clusters and make do with 99 KB of shared memory, so every architecture has them.
    _row("short", "kShort", threads = 128, blocks_per_sm = 12),
    _row("medium", "kMedium", threads = 256, blocks_per_sm = 6),
    _row("long", "kLong", threads = 512, blocks_per_sm = 2, loads = 3),
    dict(_row("multipass", "kMultipass", threads = 512, blocks_per_sm = 2), kernels = ["topk_multipass_kernel"] * 3),
] + _in_clusters(
    _row("split_medium", "kSplitMedium", threads = 256, blocks_per_sm = 4),
    _row("split_large", "kSplitLarge", threads = 512, blocks_per_sm = 2),
    _row("split_long", "kSplitLong", threads = 512, blocks_per_sm = 2, loads = 3, tunings = _HOPPER_LOADS),
    _row("split_wide", "kSplitWide", threads = 1024, blocks_per_sm = 1, loads = 3, tunings = _HOPPER_LOADS),
)

# Candidates that --config=sweep adds. They come after ROWS, so only the sweep tool ever runs them.
SWEEP_ROWS = [
    _row("short_64x24", "kShort", threads = 64, blocks_per_sm = 24),
    _row("medium_512x3", "kMedium", threads = 512, blocks_per_sm = 3),
    _row("long_256x4x4", "kLong", threads = 256, blocks_per_sm = 4, loads = 4),
    _row("long_256x2x8", "kLong", threads = 256, blocks_per_sm = 2, loads = 8),
    _row("long_512x2x2", "kLong", threads = 512, blocks_per_sm = 2, loads = 2),
] + _in_clusters(
    _row("split_large_1024x1", "kSplitLarge", threads = 1024, blocks_per_sm = 1),
    _row("split_long_256x2x8", "kSplitLong", threads = 256, blocks_per_sm = 2, loads = 8),
    _row("split_wide_512x1x8", "kSplitWide", threads = 512, blocks_per_sm = 1, loads = 8),
)
