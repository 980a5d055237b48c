#include "kernels/grouped_gemm/permute/op.h"

#include "kernels/grouped_gemm/clear.h"
#include "kernels/grouped_gemm/permute/combine_backward_grid.h"
#include "kernels/grouped_gemm/permute/combine_grid.h"
#include "kernels/grouped_gemm/permute/invert_grid.h"
#include "kernels/shared/routing/rows.h"
#include "kernels/shared/routing/sort.h"

namespace kernel_grid::grouped_gemm {
namespace {

constexpr int64_t kMaxSlots = 128;

// A slot-major map from tokens to permuted rows, and the weights of its slots, which may be null.
struct TokenMap {
  const TensorView& row_id_map;
  const TensorView* probs;
  int64_t tokens;
  int64_t slots;
};

void check_rows(const TensorView& rows) {
  check_dtype(rows, {DType::kFloat32, DType::kFloat16, DType::kBFloat16, DType::kFloat8E4M3, DType::kFloat8E5M2});
  check_ndim(rows, 2);
  check_contiguous(rows);
}

// `has_rows` says whether the permuted matrix has elements.
void check_map(const TokenMap& map, bool has_rows) {
  check_dtype(map.row_id_map, {DType::kInt32});
  check_ndim(map.row_id_map, 1);
  check_contiguous(map.row_id_map);
  check_range("the number of tokens", map.tokens, 0, INT32_MAX);
  check_range("the number of slots", map.slots, 0, INT32_MAX);
  const int64_t entries = map.row_id_map.numel(), pairs = map.tokens * map.slots;
  const bool is_absent = !has_rows && entries == 0;
  if (map.probs == nullptr) {
    return require(is_absent || entries >= pairs, "without probs, row_id_map must have at least ", pairs,
                   " entries, got ", entries);
  }
  check_dtype(*map.probs, {DType::kFloat32});
  check_shape(*map.probs, {map.tokens, map.slots});
  check_contiguous(*map.probs);
  require(is_absent || entries == pairs, "probs must have an element for each of the ", entries,
          " entries of row_id_map, got shape ", map.probs->shape);
}

// A call that neither reads nor writes a row works on any device.
void check_device(const TensorView& rows, int64_t elements_to_write) {
  if (rows.numel() > 0 || elements_to_write > 0) check_on_gpu(rows);
}

int64_t row_bytes(const TensorView& rows) { return rows.shape[1] * size_of(rows.dtype); }

routing::RowMap slot_major(const TensorView& row_id_map, int64_t tokens, int64_t slots) {
  return {.rows = row_id_map.as<int32_t>(), .tokens = tokens, .slots = slots, .token_stride = 1, .slot_stride = tokens};
}

Routing routing_of(const TokenMap& map, int64_t permuted_rows, int64_t width) {
  return {
      slot_major(map.row_id_map, map.tokens, map.slots), {map.probs ? map.probs->data : nullptr}, permuted_rows, width};
}

auto has_dtype_of(const TensorView& tensor) {
  return [name = to_string(tensor.dtype)](const auto& row) { return row.Element == name; };
}

}  // namespace

void permute(Caller& caller, const TensorView& input, const TensorView& indices, Size num_out_tokens) {
  check_rows(input);
  check_dtype(indices, {DType::kInt32});
  require((indices.ndim() == 1 || indices.ndim() == 2) && indices.shape[0] == input.shape[0],
          "indices must have shape [T] or [T, K] with T = ", input.shape[0], ", the rows of ", input.name, ", got ",
          indices.shape);
  if (indices.ndim() == 2) check_range("indices.shape[1]", indices.shape[1], indices.shape[0] > 0 ? 1 : 0, kMaxSlots);
  check_range("the number of indices", indices.numel(), 0, INT32_MAX);
  check_contiguous(indices);
  require(num_out_tokens.value() <= INT32_MAX, "num_out_tokens must be at most ", INT32_MAX, ", got ",
          num_out_tokens.value());
  const Size copies = indices.sizes().numel(), kept = num_out_tokens > 0 ? num_out_tokens : copies;
  check_device(input, std::max(kept.value(), copies.value()));

  const TensorView permuted = caller.new_output({kept, input.size(1)}, input.dtype);
  const TensorView row_id_map = caller.new_output({copies}, DType::kInt32);
  const int32_t pairs = indices.numel(), tokens = input.shape[0], slots = indices.ndim() == 2 ? indices.shape[1] : 1;
  const int64_t rows = kept.value(), bytes = row_bytes(input);
  if (pairs > 0) {
    int32_t* order = caller.new_ints(pairs);
    routing::stable_argsort(caller, indices.as<int32_t>(), pairs, order);
    caller.launch_best("permute", invert_grid::entries(),
                       InvertArgs{order, tokens, slots, rows, row_id_map.as<int32_t>()});
    routing::scatter_rows(caller, input.data, slot_major(row_id_map, tokens, slots), permuted.data, rows, bytes);
  }
  if (rows > pairs) clear(caller, permuted.as<char>() + pairs * bytes, (rows - pairs) * bytes);
}

void unpermute(Caller& caller, const TensorView& permuted, const TensorView& row_id_map, const TensorView* probs,
               Size tokens, Size slots) {
  const TokenMap map{row_id_map, probs, tokens.value(), slots.value()};
  check_rows(permuted);
  check_map(map, permuted.numel() > 0);
  const int64_t rows = permuted.shape[0], width = permuted.shape[1];
  check_device(permuted, map.tokens * width);

  const TensorView out = caller.new_output({tokens, permuted.size(1)}, permuted.dtype);
  if (permuted.numel() == 0) return clear(caller, out);
  if (probs == nullptr && map.slots == 1) {
    return routing::gather_rows(caller, permuted.data, rows, row_id_map.as<int32_t>(), out.data, map.tokens,
                                row_bytes(permuted));
  }
  caller.launch_best("unpermute", combine_grid::entries(), has_dtype_of(permuted),
                     CombineArgs{routing_of(map, rows, width), permuted.data, out.data});
}

void unpermute_backward(Caller& caller, const TensorView& gradient, const TensorView& row_id_map,
                        const TensorView* probs, Size slots, Size rows, bool for_input, const TensorView* permuted) {
  check_rows(gradient);
  const TokenMap map{row_id_map, probs, gradient.shape[0], slots.value()};
  const int64_t width = gradient.shape[1];
  check_range("rows", rows.value(), 0, INT32_MAX);
  const bool has_rows = rows.value() > 0 && width > 0;
  check_map(map, has_rows);
  if (permuted != nullptr) {
    check_dtype(*permuted, {gradient.dtype});
    check_shape(*permuted, {rows.value(), width});
    check_contiguous(*permuted);
  }
  check_device(gradient, rows.value() * width + map.tokens * map.slots);

  const auto output_if = [&](bool wanted, const Sizes& sizes, DType dtype) {
    if (!wanted) caller.skip_output();
    return wanted ? caller.new_output(sizes, dtype).data : nullptr;
  };
  CombineBackwardArgs args{
      .routing = routing_of(map, rows.value(), width),
      .token_gradient = gradient.data,
      .permuted = permuted ? permuted->data : nullptr,
      .permuted_gradient = output_if(for_input, {rows, gradient.size(1)}, gradient.dtype),
      .weight_gradient =
          static_cast<float*>(output_if(permuted != nullptr, {gradient.size(0), slots}, DType::kFloat32)),
  };
  if (!has_rows) return clear(caller, args.weight_gradient, permuted ? map.tokens * map.slots * sizeof(float) : 0);
  if (for_input) args.written = caller.new_scratch({rows.value()}, DType::kUInt8).as<uint8_t>();
  caller.launch_best("the gradient of unpermute", combine_backward_grid::entries(), has_dtype_of(gradient), args);
}

}  // namespace kernel_grid::grouped_gemm
