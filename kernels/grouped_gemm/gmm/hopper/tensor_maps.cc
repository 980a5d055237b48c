#include "kernels/grouped_gemm/gmm/hopper/tensor_maps.h"

#include "kernels/shared/sm90/tensor_map.h"

namespace kernel_grid::grouped_gemm::hopper {
namespace {

constexpr int kElementBytes = sizeof(uint16_t);

cudaError_t encode_m_operand(const Matrices& matrices, int groups, Transpose transpose, Epilogue epilogue,
                             CUtensorMap* map) {
  const auto [a, b, c, rows, a_columns, c_columns] = matrices;
  const int64_t row_bytes = int64_t{a_columns} * kElementBytes;
  if (transpose == Transpose::kA) {
    return sm90::encode_tensor_map(map, a, kElementBytes, a_columns, {{rows, row_bytes, kBox}, {rows, row_bytes}});
  }
  if (transpose == Transpose::kNone) {
    return sm90::encode_matrices(map, b, kElementBytes, c_columns, a_columns, groups, kBox);
  }
  if (epilogue != Epilogue::kSwiglu) {
    return sm90::encode_matrices(map, b, kElementBytes, a_columns, c_columns, groups, kBox);
  }
  return sm90::encode_tensor_map(map, b, kElementBytes, a_columns,
                                 {{kGateRun, row_bytes, kGateRun},
                                  {2, c_columns * row_bytes, 2},
                                  {c_columns / kGateRun, kGateRun * row_bytes, kBox / (2 * kGateRun)},
                                  {groups, 2 * row_bytes * c_columns}});
}

}  // namespace

cudaError_t make_tensor_maps(const Matrices& matrices, int groups, Transpose transpose, Epilogue epilogue,
                             TensorMaps* maps) {
  const auto [a, b, c, rows, a_columns, c_columns] = matrices;
  const bool ragged_k = transpose == Transpose::kA;
  const int64_t b_row_bytes = int64_t{c_columns} * kElementBytes;
  cudaError_t status = encode_m_operand(matrices, groups, transpose, epilogue, &maps->m_operand);
  if (status != cudaSuccess) return status;
  status = ragged_k ? sm90::encode_tensor_map(&maps->n_operand, b, kElementBytes, c_columns,
                                              {{rows, b_row_bytes, kBox}, {rows, b_row_bytes}})
                    : sm90::encode_matrices(&maps->n_operand, a, kElementBytes, a_columns, rows, 1, kTokenBoxRows);
  if (status != cudaSuccess || epilogue != Epilogue::kRound) return status;
  return sm90::encode_matrices(&maps->output, c, kElementBytes, c_columns, ragged_k ? a_columns : rows,
                               ragged_k ? groups : 1, kBox);
}

}  // namespace kernel_grid::grouped_gemm::hopper
