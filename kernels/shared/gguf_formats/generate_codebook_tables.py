"""Writes the IQ formats' codebooks, fixed data that the `gguf` package exposes, as a C++ header."""

import argparse
import textwrap
from pathlib import Path

import numpy as np
from gguf import quants

# What is added to each value, so that none is negative. IQ1_M uses IQ1_S's codebook.
_BIAS = {"IQ1_S": 1, "IQ2_XXS": 0, "IQ2_XS": 0, "IQ2_S": 0, "IQ3_XXS": 0, "IQ3_S": 0}

_HEADER = """\
// Generated from the gguf package (MIT licence) by generate_codebook_tables.py.
// Byte l of an entry is its element l. IQ1_S's values -1, 0 and 1 are stored as 0, 1 and 2.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid::gguf::codebooks {{
{codebooks}
}}  // namespace kernel_grid::gguf::codebooks
"""

# A static local is the one spelling of a table that is valid on both the host and the device.
_CODEBOOK = """
struct {name} {{
  using Entry = {word};
  static constexpr int size = {size};

  KERNEL_GRID_HOST_DEVICE static const Entry* entries() {{
    alignas(16) static const Entry table[] = {{
{entries}
    }};
    return table;
  }}
}};
"""


def _codebook(name: str, bias: int) -> str:
    quant = getattr(quants, name)
    quant.init_grid()
    rows = (quant.grid + bias).reshape(-1, quant.grid.shape[-1]).astype(np.uint8)
    entries = " ".join(f"0x{row.tobytes()[::-1].hex()}," for row in rows)
    return _CODEBOOK.format(
        word=f"uint{8 * rows.shape[1]}_t",
        name=name.title().replace("_", ""),
        size=len(rows),
        entries=textwrap.indent(textwrap.fill(entries, 94), " " * 6),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("header", type=Path)
    codebooks = "".join(_codebook(name, bias) for name, bias in _BIAS.items())
    parser.parse_args().header.write_text(_HEADER.format(codebooks=codebooks))


if __name__ == "__main__":
    main()
