#pragma once

#include "kernels/gguf/decode/args.h"
#include "kernels/gguf/qtype.h"

namespace kernel_grid::gguf {

void decode_on_cpu(const DecodeArgs& args, const QType& qtype, int threads);

}  // namespace kernel_grid::gguf
