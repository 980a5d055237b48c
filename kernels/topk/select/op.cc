#include "kernels/topk/select/op.h"

#include <utility>
#include <vector>

#include "kernels/topk/select/arguments.h"
#include "kernels/topk/select/cpu.h"
#include "kernels/topk/select/plan.h"

namespace kernel_grid::topk {
namespace {

// Finds the memory that the kernel writes each result to.
class Destinations {
 public:
  Destinations(Caller& caller, const TensorView& input, Size topk) : caller_(caller), input_(input), topk_(topk) {}

  // For the operator's next result. It is a new output if it is wanted and the caller gave no buffer for it.
  OutputRows for_result(bool wanted, const Written* buffer, DType dtype) {
    if (wanted && buffer == nullptr) return rows_of(caller_.new_output(input_.sizes().with_last(topk_), dtype));
    caller_.skip_output();
    return for_buffer(wanted ? buffer : nullptr);
  }

  // Scratch stands in for a buffer whose strides no kernel takes, until copy_back().
  OutputRows for_buffer(const Written* buffer) {
    if (buffer == nullptr) return {};
    if (fits_as_rows(*buffer)) return rows_of(*buffer);
    return rows_of(stand_ins_.emplace_back(buffer, caller_.new_scratch(buffer->shape, buffer->dtype)).second);
  }

  void copy_back() const {
    for (const auto& [buffer, scratch] : stand_ins_) caller_.copy(*buffer, scratch);
  }

 private:
  static OutputRows rows_of(const TensorView& tensor) {
    return {tensor.data, tensor.collapse(tensor.ndim() - 1).value(), tensor.dtype == DType::kInt64};
  }

  Caller& caller_;
  const TensorView& input_;
  Size topk_;
  std::vector<std::pair<const Written*, TensorView>> stand_ins_;
};

void run(Caller& caller, const Problem& problem, bool on_gpu) {
  if (problem.rows == 0 || problem.k == 0) return;
  if (!on_gpu) return caller.run_on_cpu([&](int threads) { cpu::run(problem, threads); });
  caller.with_clusters([&](const Device& device) {
    gpu::Plan plan = gpu::plan(problem, device);
    plan.args.sort_keys = static_cast<uint64_t*>(caller.new_workspace(plan.workspace_bytes));
    caller.launch("top-k", *plan.entry, plan.args);
  });
}

}  // namespace

void select_rows(Caller& caller, const TensorView& input, Size topk, bool sorted, const TensorView* begin,
                 const TensorView* end, std::optional<DType> indices_type, bool sorted_index, const Written* output_idx,
                 const TensorView* output_idx_offset, Size idx_oob_fill_value, double value_oob_fill_value,
                 bool return_value, bool abort_when_nan_found, bool do_check_nan, const TensorView* page_table,
                 std::optional<Size> page_size, const TensorView* page_table_rows, bool relative,
                 const Written* output_raw_idx, Size nan_marker, const Written* output_value, bool return_columns) {
  const Arguments arguments{.input = input,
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
                            .do_check_nan = do_check_nan,
                            .page_table = page_table,
                            .page_size = page_size ? std::optional(page_size->value()) : std::nullopt,
                            .page_table_rows = page_table_rows,
                            .relative = relative,
                            .output_raw_idx = output_raw_idx,
                            .nan_marker = nan_marker.value(),
                            .output_value = output_value};
  validate(arguments);

  Problem problem = make_problem(caller, arguments);
  Destinations destinations(caller, input, topk);
  problem.values = destinations.for_result(return_value, output_value, input.dtype);
  problem.indices = destinations.for_result(true, output_idx, arguments.index_dtype());
  problem.columns = destinations.for_result(return_columns, nullptr, DType::kInt32);
  problem.raw_indices = destinations.for_buffer(output_raw_idx);
  run(caller, problem, input.on_gpu());
  destinations.copy_back();
}

void link_values(Caller& caller, const TensorView&, const TensorView& values, const TensorView&) {
  caller.copy(caller.new_output(values.sizes(), values.dtype), values);
}

}  // namespace kernel_grid::topk
