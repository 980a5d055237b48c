#include "kernels/grouped_gemm/permute/permute.h"

#include <cuda_runtime_api.h>

#include "kernels/grouped_gemm/permute/combine_backward_grid.h"
#include "kernels/grouped_gemm/permute/combine_grid.h"
#include "kernels/grouped_gemm/permute/invert_grid.h"
#include "kernels/runtime/host/checks.h"
#include "kernels/runtime/host/launch_best.h"
#include "kernels/shared/routing/rows.h"
#include "kernels/shared/routing/sort.h"

namespace kernel_grid::grouped_gemm {
namespace {

constexpr int64_t kMaxSlots = 128;

void check_rows(const TensorView& rows) {
  check_dtype(rows, {DType::kFloat32, DType::kFloat16, DType::kBFloat16});
  check_ndim(rows, 2);
  check_contiguous(rows);
}

void check_map(const TokenMap& map, const TensorView& rows) {
  check_dtype(map.row_id_map, {DType::kInt32});
  check_ndim(map.row_id_map, 1);
  check_contiguous(map.row_id_map);
  check_same_device(map.row_id_map, rows);
  check_range("the number of tokens", map.tokens, 0, INT32_MAX);
  check_range("the number of slots", map.slots, 0, INT32_MAX);
  const int64_t entries = map.row_id_map.numel(), pairs = map.tokens * map.slots;
  if (map.probs == nullptr) {
    return require(entries >= pairs, "without probs, row_id_map must have at least ", pairs, " entries, got ", entries);
  }
  check_dtype(*map.probs, {DType::kFloat32});
  check_shape(*map.probs, {map.tokens, map.slots});
  check_contiguous(*map.probs);
  check_same_device(*map.probs, rows);
  require(entries == pairs, "probs must have an element for each of the ", entries,
          " entries of row_id_map, got shape ", map.probs->shape);
}

int64_t row_bytes(const TensorView& rows) { return rows.shape[1] * size_of(rows.dtype); }

routing::RowMap slot_major(const TensorView& row_id_map, int64_t tokens, int64_t slots) {
  return {.rows = row_id_map.as<int32_t>(), .tokens = tokens, .slots = slots, .token_stride = 1, .slot_stride = tokens};
}

Routing routing_of(const TokenMap& map, int64_t permuted_rows, int64_t width) {
  return {slot_major(map.row_id_map, map.tokens, map.slots), map.probs ? map.probs->as<float>() : nullptr,
          permuted_rows, width};
}

auto has_dtype_of(const TensorView& tensor) {
  return [name = to_string(tensor.dtype)](const auto& row) { return row.Element == name; };
}

}  // namespace

Shape check_permute(const TensorView& input, const TensorView& indices, int64_t num_out_tokens) {
  check_rows(input);
  check_dtype(indices, {DType::kInt32});
  require((indices.ndim() == 1 || indices.ndim() == 2) && indices.shape[0] == input.shape[0],
          "indices must have shape [T] or [T, K] with T = ", input.shape[0], ", the rows of ", input.name, ", got ",
          indices.shape);
  if (indices.ndim() == 2) check_range("indices.shape[1]", indices.shape[1], 1, kMaxSlots);
  check_range("the number of indices", indices.numel(), 0, INT32_MAX);
  check_contiguous(indices);
  require(num_out_tokens <= INT32_MAX, "num_out_tokens must be at most ", INT32_MAX, ", got ", num_out_tokens);
  check_same_device(indices, input);
  check_on_gpu(input);
  return {num_out_tokens > 0 ? num_out_tokens : indices.numel(), input.shape[1]};
}

// The workspace holds the sorted order, and then the sort's own.
size_t permute_workspace_bytes(const TensorView& indices) {
  return indices.numel() * sizeof(int32_t) + routing::stable_argsort_workspace(indices.numel(), indices.device);
}

void permute(const TensorView& input, const TensorView& indices, const TensorView& permuted,
             const TensorView& row_id_map, void* workspace, size_t workspace_bytes, void* stream) {
  const int device = input.device;
  const int32_t pairs = indices.numel(), tokens = input.shape[0], slots = indices.ndim() == 2 ? indices.shape[1] : 1;
  const int64_t rows = permuted.shape[0], bytes = row_bytes(input);
  auto* order = static_cast<int32_t*>(workspace);

  routing::stable_argsort(indices.as<int32_t>(), pairs, order, order + pairs, workspace_bytes - pairs * sizeof(int32_t),
                          device, stream);
  const InvertArgs args{order, tokens, slots, rows, row_id_map.as<int32_t>()};
  launch_best("permute", invert_grid::entries(), [](const auto&) { return true; }, args, device, stream);
  routing::scatter_rows(input.data, slot_major(row_id_map, tokens, slots), permuted.data, rows, bytes, device, stream);
  if (rows > pairs) {
    const DeviceGuard guard(device);
    check_cuda(cudaMemsetAsync(permuted.as<char>() + pairs * bytes, 0, (rows - pairs) * bytes,
                               static_cast<cudaStream_t>(stream)),
               "clearing the spare rows");
  }
}

void check_unpermute(const TensorView& permuted, const TokenMap& map) {
  check_rows(permuted);
  require(permuted.numel() > 0, permuted.name, " must not be empty, got shape ", permuted.shape);
  check_map(map, permuted);
  check_on_gpu(permuted);
}

void unpermute(const TensorView& permuted, const TokenMap& map, const TensorView& out, void* stream) {
  if (map.probs != nullptr || map.slots != 1) {
    return launch_best("unpermute", combine_grid::entries(), has_dtype_of(permuted),
                       CombineArgs{routing_of(map, permuted.shape[0], permuted.shape[1]), permuted.data, out.data},
                       permuted.device, stream);
  }
  routing::gather_rows(permuted.data, permuted.shape[0], map.row_id_map.as<int32_t>(), out.data, map.tokens,
                       row_bytes(permuted), permuted.device, stream);
}

void check_unpermute_backward(const TensorView& gradient, const TokenMap& map, int64_t rows,
                              const TensorView* permuted) {
  check_rows(gradient);
  check_map(map, gradient);
  check_range("rows", rows, 0, INT32_MAX);
  if (permuted != nullptr) {
    check_dtype(*permuted, {gradient.dtype});
    check_shape(*permuted, {rows, gradient.shape[1]});
    check_contiguous(*permuted);
    check_same_device(*permuted, gradient);
  }
  check_on_gpu(gradient);
}

void unpermute_backward(const TensorView& gradient, const TokenMap& map, int64_t rows, const TensorView* permuted,
                        const TensorView* permuted_gradient, const TensorView* probs_gradient, void* workspace,
                        void* stream) {
  const CombineBackwardArgs args{
      .routing = routing_of(map, rows, gradient.shape[1]),
      .token_gradient = gradient.data,
      .permuted = permuted ? permuted->data : nullptr,
      .permuted_gradient = permuted_gradient ? permuted_gradient->data : nullptr,
      .weight_gradient = probs_gradient ? probs_gradient->as<float>() : nullptr,
      .written = static_cast<uint8_t*>(workspace),
  };
  launch_best("the gradient of unpermute", combine_backward_grid::entries(), has_dtype_of(gradient), args,
              gradient.device, stream);
}

}  // namespace kernel_grid::grouped_gemm
