#include "kernels/gguf/linear/op.h"

#include "kernels/gguf/arguments.h"
#include "kernels/gguf/linear/arrange_grid.h"
#include "kernels/gguf/linear/combine_grid.h"
#include "kernels/gguf/linear/cpu.h"
#include "kernels/gguf/linear/direct_grid.h"
#include "kernels/gguf/linear/group_grid.h"
#include "kernels/gguf/linear/hopper_grid.h"
#include "kernels/gguf/linear/plan.h"

namespace kernel_grid::gguf {
namespace {

// These limits let the kernels count in 32 bits.
constexpr int64_t kMaxInputs = kMaxRowBytes / sizeof(float);
constexpr int64_t kMaxCount = 1 << 30;  // of tokens, outputs and experts

void check_operands(const TensorView& x, const TensorView& data, const QType& qtype, int64_t tokens) {
  const int64_t inputs = decoded_width(data, qtype).value(), outputs = data.shape[-2];
  require(x.shape[-1] == inputs, "a row of x must have the ", inputs, " elements that a row of data holds as ",
          qtype.name, ", got ", x.shape[-1]);
  check_at_most(x, "elements in a row", inputs, kMaxInputs);
  check_at_most(x, "tokens", tokens, kMaxCount);
  check_at_most(data, "rows", outputs, kMaxCount);
  require(tokens * ceil_div(outputs, kStripRows) <= INT32_MAX, "the result must have fewer than 2^35 elements, got ",
          tokens, " x ", outputs);
}

// The fields that both operators have.
Product describe(Caller& caller, const TensorView& x, const TensorView& data, const TensorView& out) {
  const TensorView tokens = with_regular_rows(caller, x);
  const bool takes_data = data.has_contiguous_rows() &&
                          (data.shape[-2] == 1 || (data.strides[-2] >= 0 && data.strides[-2] <= kMaxRowBytes));
  const TensorView rows = takes_data ? data : caller.contiguous(data);
  return {.dtype = x.dtype,
          .x = tokens.data,
          .x_stride = row_stride(tokens),
          .data = rows.as<const uint8_t>(),
          .data_stride = rows.shape[-2] == 1 ? 0 : rows.strides[-2],
          .out = out.data,
          .tokens = row_count(out),
          .outputs = static_cast<int>(out.shape[-1]),
          .inputs = static_cast<int>(x.shape[-1]),
          .expert_stride = rows.ndim() == 3 ? rows.strides[0] : 0};
}

const hopper_grid::Entry* find_hopper_entry(const Device& gpu, const QType& qtype) {
  return best(hopper_grid::entries(), gpu.compute_capability,
              [&](const auto& e) { return e.row.Format == qtype.name; });
}

void run_hopper(Caller& caller, const hopper_grid::Entry& entry, HopperArgs args) {
  const size_t pieces = pieces_bytes(args);
  args.pieces = caller.new_workspace(pieces + partial_sums_bytes(args));
  args.partial_sums = reinterpret_cast<float*>(static_cast<char*>(args.pieces) + pieces);
  caller.launch_best("arrange x", arrange_grid::entries(), args);
  caller.launch("linear", entry, args);
  if (args.splits > 1) caller.launch_best("combine sums", combine_grid::entries(), args);
}

void run_on_gpu(Caller& caller, const Product& product, const QType& qtype) {
  const Device& gpu = caller.gpu();
  if (const hopper_grid::Entry* entry = find_hopper_entry(gpu, qtype)) {
    const std::optional<HopperArgs> args =
        plan_hopper(gpu, product, qtype, entry->row.max_warps, entry->row.max_wide_warps);
    if (args) return run_hopper(caller, *entry, *args);
  }
  const auto& entry =
      caller.choose("linear", direct_grid::entries(), [&](const auto& row) { return row.Format == qtype.name; });
  caller.with_clusters([&](const Device& usable) {
    // Only the code for sm_90 has clusters.
    const bool can_split = entry.arch.capability == 90 && usable.max_cluster_size > 1;
    DirectArgs args = plan_direct(usable, product, qtype, entry.row.max_warps, can_split);
    if (product.ids.data && args.tile_tokens > 1) {
      args.tile_members = caller.new_ints(int64_t{args.tiles} * args.tile_tokens);
      caller.launch_best("group tokens", group_grid::entries(), args);
    }
    caller.launch("linear", entry, args);
  });
}

void run(Caller& caller, const Product& product, const QType& qtype, const TensorView& x) {
  if (x.on_gpu()) return run_on_gpu(caller, product, qtype);
  float* widened = x.dtype == DType::kFloat32 ? nullptr : caller.new_scratch(x.shape, DType::kFloat32).as<float>();
  caller.run_on_cpu([&](int threads) { multiply_on_cpu(product, qtype, widened, threads); });
}

}  // namespace

void linear(Caller& caller, const TensorView& x, const TensorView& data, int64_t qtype_id, const TensorView* bias) {
  const QType& qtype = find_qtype(qtype_id);
  check_floats(x);
  check_min_ndim(x, 1);
  check_ndim(data, 2);
  check_operands(x, data, qtype, row_count(x));
  if (bias) {
    check_floats(*bias);
    check_shape(*bias, {data.shape[0]});
  }
  const TensorView out = caller.new_output(x.sizes().with_last(data.size(0)), x.dtype);
  if (out.numel() == 0) return;

  Product product = describe(caller, x, data, out);
  if (bias) product.bias = {caller.contiguous(*bias).data, bias->dtype};
  run(caller, product, qtype, x);
}

void linear_experts(Caller& caller, const TensorView& x, const TensorView& data, int64_t qtype_id,
                    const TensorView& ids) {
  const QType& qtype = find_qtype(qtype_id);
  check_floats(x);
  check_ints(ids);
  check_ndim(ids, 2);
  check_ndim(data, 3);
  check_min_ndim(x, 1);
  const Shape leading = x.shape.without_last();
  require(leading == ids.shape || leading == Shape{ids.shape[0]}, "x must have the shape [", ids.shape[0],
          ", inputs] or [", ids.shape[0], ", ", ids.shape[1], ", inputs], since ids has ", ids.shape, ", got ",
          x.shape);
  check_operands(x, data, qtype, ids.numel());
  check_at_most(data, "experts", data.shape[0], kMaxCount);
  const TensorView out = caller.new_output(ids.sizes().with_appended(data.size(1)), x.dtype);
  if (out.numel() == 0) return;

  Product product = describe(caller, x, data, out);
  product.ids = {caller.contiguous(ids).data, ids.dtype};
  product.experts = data.shape[0];
  product.tokens_per_x_row = x.ndim() == 2 ? ids.shape[1] : 1;
  run(caller, product, qtype, x);
}

int most_packed_tokens(const Device* gpu, int64_t qtype_id, int element_bytes, int64_t outputs) {
  const QType& qtype = find_qtype(qtype_id);
  if (!gpu) return kCpuTileTokens;
  const bool has_hopper = find_hopper_entry(*gpu, qtype) && suits_hopper(element_bytes, outputs);
  return has_hopper ? kMostHopperTokens : most_direct_tokens(qtype, element_bytes);
}

}  // namespace kernel_grid::gguf
