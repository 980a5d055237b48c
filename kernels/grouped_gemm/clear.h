// Zeroes memory on the GPU, in stream order.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

inline void clear(Caller& caller, void* data, int64_t bytes) {
  if (bytes > 0) caller.run_on_gpu("a memset", [&](Stream stream) { return cudaMemsetAsync(data, 0, bytes, stream); });
}

// The tensor is contiguous.
inline void clear(Caller& caller, const TensorView& tensor) {
  clear(caller, tensor.data, tensor.numel() * size_of(tensor.dtype));
}

}  // namespace kernel_grid::grouped_gemm
