#pragma once

#include "kernels/gguf/rmsnorm/args.h"

namespace kernel_grid::gguf {

// `dtype` is that of x.
void rmsnorm_on_cpu(const RmsNormArgs& args, DType dtype, int threads);

}  // namespace kernel_grid::gguf
