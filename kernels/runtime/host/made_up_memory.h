// Addresses for tensors that have no memory, so that checks of alignment and overlap still work on them.
#pragma once

#include <cstdint>

#include "kernels/runtime/host/tensor_view.h"

namespace kernel_grid {

// The start of the allocation with that number. Allocations are a terabyte apart, and all are far from null.
inline char* made_up_address(int64_t allocation) { return reinterpret_cast<char*>((allocation + 1) << 40); }

inline TensorView made_up_tensor(int64_t allocation, const Shape& shape, DType dtype, int device) {
  TensorView tensor = contiguous_view(shape.numel() > 0 ? made_up_address(allocation) : nullptr, shape, dtype, device);
  tensor.has_values = false;
  return tensor;
}

}  // namespace kernel_grid
