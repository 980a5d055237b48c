#include "kernels/grouped_gemm/gmm/hopper/tensor_maps.h"

namespace kernel_grid::grouped_gemm::hopper {
namespace {

using Encode = decltype(&cuTensorMapEncodeTiled);

// Found through the runtime, so that nothing links the driver.
Encode find_encoder() {
  void* function = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault);
  return reinterpret_cast<Encode>(function);
}

// `layers` row-major matrices, each `layer_step` rows after the last.
struct Stack {
  const void* data;
  int64_t columns;
  int64_t rows;
  int64_t layers;
  int64_t layer_step;
  int box_rows = kBox;
};

bool encode(const Stack& stack, CUtensorMap* map) {
  static const Encode encoder = find_encoder();
  const cuuint64_t row_bytes = stack.columns * sizeof(uint16_t);
  const cuuint64_t sizes[] = {cuuint64_t(stack.columns), cuuint64_t(stack.rows), cuuint64_t(stack.layers)};
  const cuuint64_t strides[] = {row_bytes, row_bytes * stack.layer_step};
  const cuuint32_t box[] = {kBox, cuuint32_t(stack.box_rows), 1};
  const cuuint32_t steps[] = {1, 1, 1};
  return encoder != nullptr &&
         encoder(map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 3, const_cast<void*>(stack.data), sizes, strides, box, steps,
                 CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                 CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
}

}  // namespace

cudaError_t make_tensor_maps(const Matrices& matrices, int groups, Transpose transpose, TensorMaps* maps) {
  const auto [a, b, c, rows, a_columns, c_columns] = matrices;
  bool encoded = false;
  if (transpose == Transpose::kA) {
    encoded = encode({a, a_columns, rows, rows, 1}, &maps->m_operand) &&
              encode({b, c_columns, rows, rows, 1}, &maps->n_operand) &&
              encode({c, c_columns, a_columns, groups, a_columns}, &maps->output);
  } else {
    const Stack weights = transpose == Transpose::kB ? Stack{b, a_columns, c_columns, groups, c_columns}
                                                     : Stack{b, c_columns, a_columns, groups, a_columns};
    encoded = encode(weights, &maps->m_operand) &&
              encode({a, a_columns, rows, 1, 1, kTokenBoxRows}, &maps->n_operand) &&
              encode({c, c_columns, rows, 1, 1}, &maps->output);
  }
  return encoded ? cudaSuccess : cudaErrorInvalidValue;
}

}  // namespace kernel_grid::grouped_gemm::hopper
