#pragma once

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::gguf {

// Packs a CPU tensor. Throws a ValueError if it meets NaN or infinity.
void quantize(Caller& caller, const TensorView& x, int64_t qtype);

}  // namespace kernel_grid::gguf
