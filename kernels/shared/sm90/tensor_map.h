// Describes tensors to TMA. Boxes have the layout of swizzle.h, so their rows are 128 bytes long.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <initializer_list>

namespace kernel_grid::sm90 {

// A dimension after the first, which is contiguous.
struct Dimension {
  int64_t size;
  int64_t stride_bytes;  // This is a multiple of 16.
  int box = 1;
};

// A tensor whose rows have `columns` elements of one or two bytes, or of float32. `outer` has up to four dimensions,
// fastest first.
[[nodiscard]] cudaError_t encode_tensor_map(CUtensorMap* map, const void* data, int element_bytes, int64_t columns,
                                            std::initializer_list<Dimension> outer);

// `layers` contiguous row-major matrices. The coordinates are (column, row, layer).
[[nodiscard]] cudaError_t encode_matrices(CUtensorMap* map, const void* data, int element_bytes, int64_t columns,
                                          int64_t rows, int64_t layers, int box_rows);

}  // namespace kernel_grid::sm90
