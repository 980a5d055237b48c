#include "kernels/topk/select/op.h"

#include <list>

#include "kernels/topk/select/arguments.h"
#include "kernels/topk/select/cpu.h"
#include "kernels/topk/select/plan.h"

namespace kernel_grid::topk {
namespace {

void run(Caller& caller, const Problem& problem, bool on_gpu) {
  if (problem.rows == 0 || problem.k == 0) return;
  if (!on_gpu) return caller.run_on_cpu([&](int threads) { cpu::run(problem, threads); });
  caller.with_clusters([&](const Device& device) {
    const gpu::Plan plan = gpu::plan(problem, device);
    auto* const sort_keys = static_cast<uint64_t*>(caller.new_workspace(plan.workspace_bytes));
    caller.launch("top-k", *plan.entry, gpu::Args{problem, plan.sizes, sort_keys});
  });
}

}  // namespace

void select_rows(Caller& caller, const TensorView& input, Size topk, bool sorted, const TensorView* begin,
                 const TensorView* end, std::optional<DType> indices_type, bool sorted_index, const Written* output_idx,
                 const TensorView* output_idx_offset, Size idx_oob_fill_value, double value_oob_fill_value,
                 bool return_value, bool abort_when_nan_found, const TensorView* page_table,
                 std::optional<Size> page_size, bool return_columns) {
  Arguments arguments{.input = &input,
                      .topk = topk.value(),
                      .sorted = sorted,
                      .begin = begin,
                      .end = end,
                      .indices_type = indices_type,
                      .sorted_index = sorted_index,
                      .output_idx = output_idx,
                      .output_idx_offset = output_idx_offset,
                      .idx_oob_fill_value = idx_oob_fill_value.value(),
                      .value_oob_fill_value = value_oob_fill_value,
                      .abort_when_nan_found = abort_when_nan_found,
                      .page_table = page_table,
                      .page_size = page_size ? std::optional(page_size->value()) : std::nullopt};
  validate(arguments);

  const auto output_if = [&](bool wanted, DType dtype) -> std::optional<TensorView> {
    if (wanted) return caller.new_output(input.sizes().with_last(topk), dtype);
    caller.skip_output();
    return std::nullopt;
  };
  const std::optional<TensorView> values = output_if(return_value, input.dtype);
  std::optional<TensorView> new_indices = output_if(output_idx == nullptr, arguments.index_dtype());
  const std::optional<TensorView> columns = output_if(return_columns, DType::kInt32);

  std::list<TensorView> copies;
  const auto copy_unless = [&](bool (*fits)(const TensorView&), const TensorView*& tensor) {
    if (tensor && !fits(*tensor)) tensor = &copies.emplace_back(caller.contiguous(*tensor));
  };
  copy_unless(fits_as_rows, arguments.input);
  copy_unless(fits_as_row_integers, arguments.begin);
  copy_unless(fits_as_row_integers, arguments.end);
  copy_unless(fits_as_row_integers, arguments.output_idx_offset);
  copy_unless(fits_as_page_table, arguments.page_table);
  const bool needs_stand_in = output_idx && !fits_as_rows(*output_idx);
  if (needs_stand_in) new_indices = caller.new_scratch(output_idx->shape, output_idx->dtype);

  const TensorView& indices = new_indices ? *new_indices : static_cast<const TensorView&>(*output_idx);
  run(caller, make_problem(arguments, indices, values ? &*values : nullptr, columns ? &*columns : nullptr),
      input.on_gpu());
  if (needs_stand_in) caller.copy(*output_idx, indices);
}

void link_values(Caller& caller, const TensorView&, const TensorView& values, const TensorView&) {
  caller.copy(caller.new_output(values.sizes(), values.dtype), values);
}

}  // namespace kernel_grid::topk
