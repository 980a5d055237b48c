// Arrays whose element type is known only at run time, for accesses too few to be worth a kernel per type.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/float16.h"
#include "kernels/runtime/host/dtype.h"

namespace kernel_grid {

// float32, bfloat16 or float16.
struct AnyFloats {
  void* data = nullptr;
  DType dtype = DType::kFloat32;

  // Calls `function` with a typed pointer.
  template <class Function>
  KERNEL_GRID_HOST_DEVICE auto visit(Function function) const {
    if (dtype == DType::kFloat32) return function(static_cast<float*>(data));
    if (dtype == DType::kBFloat16) return function(static_cast<BFloat16*>(data));
    return function(static_cast<Float16*>(data));
  }

  KERNEL_GRID_HOST_DEVICE float load(int64_t i) const {
    return visit([i](auto* values) { return to_float(values[i]); });
  }

  KERNEL_GRID_HOST_DEVICE void store(int64_t i, float value) const {
    visit([=]<class T>(T* values) { values[i] = from_float<T>(value); });
  }
};

// int32 or int64.
struct AnyInts {
  const void* data = nullptr;
  DType dtype = DType::kInt32;

  KERNEL_GRID_HOST_DEVICE int64_t operator[](int64_t i) const {
    return dtype == DType::kInt64 ? static_cast<const int64_t*>(data)[i] : static_cast<const int32_t*>(data)[i];
  }
};

}  // namespace kernel_grid
