// Top-k on the CPU.
#pragma once

#include "kernels/topk/select/problem.h"

namespace kernel_grid::topk::cpu {

// Shares the rows among at most `max_threads` threads. Throws RuntimeError where a GPU kernel would trap on NaN.
void run(const Problem& problem, int max_threads);

}  // namespace kernel_grid::topk::cpu
