"""The tunings of the top-k kernels.

A row that reads the input holds one kernel for each of the three value types. rule.cc picks a role for a shape, and for
the register kernel also the least loads. The first row that matches serves it.

To retune for another GPU, give a row `tunings`, such as {"10.0a": {"threads": 256}}.
"""

load("//tools:defs.bzl", "grid")

def _row(name, role, kernel, threads, blocks_per_sm, loads = 0, **options):
    values = {"name": name, "role": role, "threads": threads, "blocks_per_sm": blocks_per_sm, "loads": loads}
    return values | {"kernels": ["topk_%s_kernel" % kernel] * 3} | options

def _in_clusters(*rows):
    return grid.update(list(rows), needs = ["clusters"])

# Four loads are a little faster than three, but fit 64 registers only here.
_HOPPER_LOADS = {"9.0a": {"loads": 4}}

# A third block on each SM is a tenth faster on many rows, but leaves 40 registers, which are enough only here.
_HOPPER_BLOCKS = {"9.0a": {"blocks_per_sm": 3}}

# One vector a thread gains up to a tenth on the shortest rows. That earns its compile time only where it was measured.
_TUNED = ["9.0a"]

ROWS = [
    # These need no clusters and make do with 99 KB of shared memory, so any architecture can have them.
    _row("whole", "kWhole", "whole", threads = 512, blocks_per_sm = 1, kernels = ["topk_whole_kernel"]),
    _row("registers_1", "kRegisters", "register", threads = 1024, blocks_per_sm = 1, loads = 1, archs = _TUNED),
    _row("registers_2", "kRegisters", "register", threads = 1024, blocks_per_sm = 1, loads = 2),
    _row("registers_4", "kRegisters", "register", threads = 512, blocks_per_sm = 2, loads = 4, tunings = _HOPPER_BLOCKS),
    _row("long", "kLong", "stash", threads = 512, blocks_per_sm = 2, loads = 3),
    _row("multipass", "kMultipass", "multipass", threads = 512, blocks_per_sm = 2),
] + _in_clusters(
    _row("split_registers_1", "kSplitRegisters", "register", threads = 1024, blocks_per_sm = 1, loads = 1, archs = _TUNED),
    _row("split_registers_4", "kSplitRegisters", "register", threads = 1024, blocks_per_sm = 1, loads = 4),
    _row("split_long", "kSplitLong", "stash", threads = 512, blocks_per_sm = 2, loads = 3, tunings = _HOPPER_LOADS),
)

# Candidates that --config=sweep adds. They come after ROWS, so only the sweep tool ever runs them.
SWEEP_ROWS = [
    _row("registers_4_512x2", "kRegisters", "register", threads = 512, blocks_per_sm = 2, loads = 4),
] + _in_clusters(
    _row("split_long_1024x1x4", "kSplitLong", "stash", threads = 1024, blocks_per_sm = 1, loads = 4),
    _row("split_long_256x4x4", "kSplitLong", "stash", threads = 256, blocks_per_sm = 4, loads = 4),
)
