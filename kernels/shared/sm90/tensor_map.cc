#include "kernels/shared/sm90/tensor_map.h"

#include "kernels/shared/sm90/swizzle.h"

namespace kernel_grid::sm90 {
namespace {

using Encode = decltype(&cuTensorMapEncodeTiled);

// The function is found through the runtime, so that nothing links the driver.
Encode find_encoder() {
  constexpr int kFirstVersion = 12000;
  void* function = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, kFirstVersion, cudaEnableDefault);
  return reinterpret_cast<Encode>(function);
}

}  // namespace

cudaError_t encode_tensor_map(CUtensorMap* map, const void* data, int element_bytes, int64_t columns,
                              std::initializer_list<Dimension> outer) {
  static const Encode encoder = find_encoder();
  constexpr size_t kMaxRank = 5;
  if (encoder == nullptr || outer.size() >= kMaxRank) return cudaErrorInvalidValue;

  cuuint64_t sizes[kMaxRank] = {static_cast<cuuint64_t>(columns)}, strides[kMaxRank - 1] = {};
  cuuint32_t box[kMaxRank] = {static_cast<cuuint32_t>(kRowBytes / element_bytes)};
  const cuuint32_t steps[kMaxRank] = {1, 1, 1, 1, 1};
  int rank = 1;
  for (const Dimension& dimension : outer) {
    strides[rank - 1] = dimension.stride_bytes;
    sizes[rank] = dimension.size;
    box[rank++] = dimension.box;
  }
  const auto type = element_bytes == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                    : element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                         : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  const auto encode = [&] {
    return encoder(map, type, rank, const_cast<void*>(data), sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                   CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  CUresult result = encode();
  // A new thread has no context until it calls the runtime. Selecting the device that is current gives it one.
  if (int device = 0; result == CUDA_ERROR_INVALID_CONTEXT && cudaGetDevice(&device) == cudaSuccess &&
                      cudaSetDevice(device) == cudaSuccess) {
    result = encode();
  }
  return result == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t encode_matrices(CUtensorMap* map, const void* data, int element_bytes, int64_t columns, int64_t rows,
                            int64_t layers, int box_rows) {
  const int64_t row_bytes = columns * element_bytes;
  return encode_tensor_map(map, data, element_bytes, columns,
                           {{rows, row_bytes, box_rows}, {layers, rows * row_bytes}});
}

}  // namespace kernel_grid::sm90
