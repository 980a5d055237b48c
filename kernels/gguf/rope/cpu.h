#pragma once

#include "kernels/shared/rope/args.h"

namespace kernel_grid::gguf {

// `args.output` is rotated in place, and is not empty.
void rope_on_cpu(const rope::Args& args, DType dtype, int threads);

}  // namespace kernel_grid::gguf
