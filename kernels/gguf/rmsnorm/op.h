#pragma once

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::gguf {

void rmsnorm(Caller& caller, const TensorView& x, const TensorView& weight, double eps);

}  // namespace kernel_grid::gguf
