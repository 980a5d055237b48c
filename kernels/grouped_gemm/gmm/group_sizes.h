// Takes batch_sizes, from the CPU or the GPU, to where a product needs them.
#pragma once

#include <vector>

#include "kernels/grouped_gemm/gmm/params.h"
#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

// Kernels count in 32 bits, and round sizes up to whole tiles.
inline constexpr int64_t kMaxSize = (int64_t{1} << 31) - 1024;

// `rows` are those of the argument `a`. Sizes on the CPU are read and checked too.
void check_group_sizes(const TensorView& batch_sizes, int64_t rows);

// Sizes from the CPU travel among the kernel's arguments, and through launches of their own if they are too many.
GroupSizes sizes_for_kernel(Caller& caller, const TensorView& batch_sizes);

// Clamped as the kernels clamp them. For sizes on the GPU, which must be contiguous, it waits for the stream.
std::vector<int32_t> sizes_on_host(TensorView batch_sizes, int64_t rows, Stream stream);

}  // namespace kernel_grid::grouped_gemm
