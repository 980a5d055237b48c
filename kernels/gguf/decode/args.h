// What the decoders are given, once the arguments of a call have been checked.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/host_device.h"
#include "kernels/runtime/host/dtype.h"

namespace kernel_grid::gguf {

// Decodes `rows` rows of `width` elements, on either device. Neither is zero.
struct DecodeArgs {
  const uint8_t* data = nullptr;
  int64_t data_rows = 0;
  int64_t data_stride = 0;  // bytes

  // Output row r is row ids[r] of the data, or row r if this is null.
  const void* ids = nullptr;
  DType ids_dtype = DType::kInt64;

  void* out = nullptr;
  DType out_dtype = DType::kFloat16;
  int64_t out_stride = 0;  // elements

  int64_t rows = 0;
  int64_t width = 0;

  // The blocks of an output row; null if its id is out of range, which makes it a row of zeros.
  KERNEL_GRID_HOST_DEVICE const uint8_t* source(int64_t row) const {
    if (ids) {
      row = ids_dtype == DType::kInt64 ? static_cast<const int64_t*>(ids)[row] : static_cast<const int32_t*>(ids)[row];
      if (row < 0 || row >= data_rows) return nullptr;
    }
    return data + row * data_stride;
  }
};

}  // namespace kernel_grid::gguf
