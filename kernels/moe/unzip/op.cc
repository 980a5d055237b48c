#include "kernels/moe/unzip/op.h"

#include <utility>

#include "kernels/moe/steps/run.h"
#include "kernels/moe/unzip/layout_grid.h"
#include "kernels/shared/routing/rows.h"

namespace kernel_grid::moe {
namespace {

// The layout kernel numbers the slots of a run of tokens in 32 bits.
constexpr int64_t kMaxSlots = 1 << 20;

void check_tokens(const TensorView& x, const TensorView* x_scale) {
  check_dtype(x, {DType::kFloat32, DType::kBFloat16, DType::kFloat16, DType::kFloat8E4M3});
  check_matrix(x);
  if (!x_scale) return;
  check_dtype(*x_scale, {DType::kFloat32, DType::kInt32});
  check_matrix(*x_scale);
  check_same_rows(*x_scale, x);
}

TensorView new_rows_like(Caller& caller, const TensorView* source, Size rows) {
  return source ? caller.new_output({rows, source->size(1)}, source->dtype)
                : caller.new_output({0, 0}, DType::kFloat32);
}

int64_t row_bytes(const TensorView& matrix) { return matrix.shape[1] * size_of(matrix.dtype); }

}  // namespace

void unzip(Caller& caller, const TensorView& x, const TensorView* x_scale, const TensorView& ids,
           const TensorView& probs, int64_t experts, Counts counts, int64_t multiple, bool fill_output) {
  check_tokens(x, x_scale);
  check_ints(ids);
  check_ndim(ids, 2);
  check_same_rows(ids, x);
  check_at_most(ids, "columns", ids.shape[1], kMaxSlots);
  check_at_most(ids, "elements", ids.numel(), kMaxRows);
  check_floats(probs);
  check_shape(probs, ids.shape);
  check_range("num_experts", experts, 1, kMaxWidth);
  check_one_per_expert("tokens_per_expert", counts.size(), experts);
  const Size rows = check_counts(counts, multiple);
  const int64_t tokens = x.shape[0], slots = ids.shape[1];
  check_on_gpu(x);

  const TensorView x_out = new_rows_like(caller, &x, fill_output ? rows : Size());
  const TensorView rowmap = caller.new_output({x.size(0), Size::fixed(experts)}, DType::kInt32);
  const TensorView probs_out = caller.new_output({rows}, probs.dtype);
  const TensorView scale_out = new_rows_like(caller, x_scale, fill_output ? rows : Size());
  const auto padded = [&](const TensorView& out) { return PaddedRows{out.data, fill_output ? row_bytes(out) : 0}; };
  int32_t* scratch = caller.new_ints(kLayoutScratchWords + ids.numel());
  LayoutArgs args{.experts = static_cast<int>(experts),
                  .tokens = static_cast<int>(tokens),
                  .slots = static_cast<int>(slots),
                  .ids = ints_of(caller.contiguous(ids)),
                  .probs = caller.contiguous(probs).data,
                  .rowmap = rowmap.as<int32_t>(),
                  .slot_rows = scratch + kLayoutScratchWords,
                  .outputs = {padded(x_out), padded(scale_out), {probs_out.data, size_of(probs.dtype)}},
                  .scratch = scratch};
  const routing::RowMap map{args.slot_rows, tokens, slots, slots, 1};
  const void* const sources[] = {fill_output ? caller.contiguous(x).data : nullptr,
                                 fill_output && x_scale ? caller.contiguous(*x_scale).data : nullptr};

  const auto describe = [&](int64_t e) {
    return std::pair(round_up(counts[e].value(), multiple), int32_t(counts[e].value()));
  };
  args.batch.in_batches(experts, describe, [&](int64_t first_expert) {
    args.first_expert = static_cast<int>(first_expert);
    caller.launch_best("the expert layout", layout_grid::entries(), args);
  });
  for (const PaddedRows* output = args.outputs; const void* source : sources) {
    routing::scatter_rows(caller, source, map, output->data, rows.value(), output->row_bytes);
    ++output;
  }
}

void unzip_gather(Caller& caller, const TensorView& x, const TensorView* x_scale, const TensorView& rowmap,
                  int64_t expert, Counts counts, int64_t multiple) {
  check_tokens(x, x_scale);
  check_rowmap(rowmap);
  check_same_rows(rowmap, x);
  const int64_t tokens = x.shape[0], experts = rowmap.shape[1];
  check_one_per_expert("tokens_per_expert", counts.size(), experts);
  check_range("expert_id", expert, 0, experts - 1);
  check_counts(counts, multiple);
  check_on_gpu(x);

  const int64_t first_row = check_counts(counts.first(expert), multiple).value();
  const Size padded = counts[expert].round_up(Size::fixed(multiple));
  const int64_t count = counts[expert].value(), rows = padded.value();
  const std::pair<const void*, TensorView> copies[] = {
      {caller.contiguous(x).data, new_rows_like(caller, &x, padded)},
      {x_scale ? caller.contiguous(*x_scale).data : nullptr, new_rows_like(caller, x_scale, padded)}};
  const RowTokens sources{caller.new_output({counts[expert]}, DType::kInt64).as<int64_t>(), caller.new_ints(rows),
                          count};
  const int32_t* column = caller.contiguous(rowmap).as<int32_t>() + expert;
  run_step(caller, {rows, ClearTokens{sources}});
  run_step(caller, {tokens, InvertRowmap{sources, column, experts, 1, first_row, first_row + count}});
  for (const auto& [source, out] : copies) {
    routing::gather_rows(caller, source, tokens, sources.narrow, out.data, rows, row_bytes(out));
  }
}

void unzip_slice(Caller& caller, const TensorView& x, const TensorView& rowmap, int64_t experts, Size total_size,
                 Size start_row, Size end_row) {
  const int64_t total_rows = total_size.value(), start = start_row.value(), end = end_row.value();
  check_min_ndim(x, 1);
  check_rowmap(rowmap);
  check_range("num_experts", experts, 0, kMaxWidth);
  check_shape(rowmap, {x.shape[0], experts});
  check_range("total_unzipped_rows", total_rows, 0, kMaxRows);
  check_range("start_idx", start, 0, INT64_MAX);
  check_range("end_idx", end, start, INT64_MAX);
  check_on_gpu(x);

  const RowTokens sources{caller.new_output({total_size}, DType::kInt64).as<int64_t>(), nullptr, total_rows};
  const InvertRowmap invert{sources, caller.contiguous(rowmap).as<int32_t>(), experts, experts, start, end};
  run_step(caller, {total_rows, ClearTokens{sources}});
  run_step(caller, {rowmap.numel(), invert});
}

}  // namespace kernel_grid::moe
