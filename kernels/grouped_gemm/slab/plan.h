// Chooses a row of the slab kernel's grid.
#pragma once

#include "kernels/grouped_gemm/slab/args.h"
#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm::slab {

// The kernel counts the bytes of a row of float32 in an int.
inline constexpr int64_t kMaxColumns = int64_t{1} << 28;

// Whether the wheel has the kernel for this GPU.
bool runs_on(const Device& device);

// Small groups get narrow tiles. SwiGLU in FP8 then gives bfloat16 or another float, and otherwise FP8.
bool groups_are_small(int64_t rows, int64_t groups);

// Whether this kernel is the faster one for 16-bit operands of these sizes.
bool suits_16_bits(int64_t rows, int64_t groups, int64_t columns);

// `c` is contiguous, and `scales` is a matrix with any strides.
Output output_of(const TensorView& c);
RowScales row_scales_of(const TensorView& scales);

// `dtype` is that of a and b. It fills in `args.multiprocessors`.
void launch_product(Caller& caller, DType dtype, Product product, Args args);

}  // namespace kernel_grid::grouped_gemm::slab
