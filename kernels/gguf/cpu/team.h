// A parallel loop for the short products of a model, which take turns with the framework's own operators.
//
// After each of those, torch's OpenMP threads spin for milliseconds, and would take the cores from any other threads.
// So this loop runs on those same threads if the process has them. The wheel links no OpenMP of its own.
#pragma once

#include <cstdint>
#include <functional>

namespace kernel_grid::gguf {

// As parallel_for, which it falls back on. `body` must not throw.
void parallel_for_in_team(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body, int threads);

}  // namespace kernel_grid::gguf
