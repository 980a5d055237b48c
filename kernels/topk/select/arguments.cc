#include "kernels/topk/select/arguments.h"

#include <bit>
#include <limits>

#include "kernels/runtime/device/float16.h"
#include "kernels/runtime/host/checks.h"

namespace kernel_grid::topk {
namespace {

constexpr int64_t kInt32Min = std::numeric_limits<int32_t>::min();
constexpr int64_t kInt32Max = std::numeric_limits<int32_t>::max();

void check_per_row(const TensorView* tensor, const TensorView& input, std::initializer_list<DType> dtypes) {
  if (tensor == nullptr) return;
  check_dtype(*tensor, dtypes);
  check_shape(*tensor, input.shape.without_last());
}

void check_page_table(const Arguments& arguments) {
  const TensorView* table = arguments.page_table;
  require((table != nullptr) == arguments.page_size.has_value(),
          "page_table and page_size must be given together, got only ", table ? "page_table" : "page_size");
  if (table == nullptr) return;
  const int64_t page_size = *arguments.page_size;
  check_range("page_size", page_size, 1, kInt32Max);
  check_dtype(*table, {DType::kInt32});
  const TensorView& input = *arguments.input;
  check_ndim(*table, input.ndim());
  check_shape(*table, input.shape.with_last(table->shape[-1]));
  const int64_t pages = ceil_div(input.shape[-1], page_size);
  require(table->shape[-1] >= pages, "page_table must have at least ", pages, " pages per row to cover ",
          input.shape[-1], " columns with page_size ", page_size, ", got ", table->shape[-1]);
}

void check_output(const Arguments& arguments) {
  const TensorView& output = *arguments.output_idx;
  check_dtype(output, {DType::kInt32, DType::kInt64});
  require<TypeError>(output.dtype == arguments.index_dtype(), "output_idx must be ", arguments.index_dtype(),
                     ", as indices_type says, got ", output.dtype);
  check_shape(output, arguments.output_shape());
  check_no_self_overlap(output);
  for (const TensorView* read :
       {arguments.input, arguments.begin, arguments.end, arguments.output_idx_offset, arguments.page_table}) {
    if (read != nullptr) check_no_overlap(output, *read);
  }
}

RowIntegers row_integers(const TensorView* tensor) {
  if (tensor == nullptr) return {};
  return {tensor->data, tensor->collapse(tensor->ndim()).value(), tensor->dtype == DType::kInt64};
}

}  // namespace

void validate(const Arguments& arguments) {
  const TensorView& input = *arguments.input;
  check_dtype(input, {DType::kBFloat16, DType::kFloat16, DType::kFloat32});
  check_min_ndim(input, 1);
  check_range("the last dimension of input", input.shape[-1], 0, kInt32Max);
  check_range("topk", arguments.topk, 0, kInt32Max);
  require(!(arguments.sorted && arguments.sorted_index),
          "at most one of sorted and sorted_index may be true, got both");

  check_per_row(arguments.begin, input, {DType::kInt32, DType::kInt64});
  check_per_row(arguments.end, input, {DType::kInt32, DType::kInt64});
  check_per_row(arguments.output_idx_offset, input, {DType::kInt32});
  check_page_table(arguments);

  if (arguments.indices_type) check_dtype("indices_type", *arguments.indices_type, {DType::kInt32, DType::kInt64});
  if (arguments.output_idx != nullptr) check_output(arguments);
  if (arguments.index_dtype() == DType::kInt32) {
    check_range("idx_oob_fill_value for int32 indices", arguments.idx_oob_fill_value, kInt32Min, kInt32Max);
  }
}

bool fits_as_rows(const TensorView& tensor) { return tensor.has_contiguous_rows() && fits_as_page_table(tensor); }

bool fits_as_row_integers(const TensorView& tensor) { return tensor.collapse(tensor.ndim()).has_value(); }

bool fits_as_page_table(const TensorView& tensor) { return tensor.collapse(tensor.ndim() - 1).has_value(); }

Problem make_problem(const Arguments& arguments, const TensorView& indices, const TensorView* values,
                     const TensorView* columns) {
  const TensorView& input = *arguments.input;
  const int leading = input.ndim() - 1;
  Problem problem;
  problem.input = input.data;
  problem.input_stride = input.collapse(leading).value();
  problem.rows = input.shape.without_last().numel();
  problem.width = static_cast<int32_t>(input.shape[-1]);
  problem.k = static_cast<int32_t>(arguments.topk);
  problem.order = arguments.sorted ? Order::kByValue : arguments.sorted_index ? Order::kByIndex : Order::kAny;
  problem.abort_on_nan = arguments.abort_when_nan_found;

  problem.begin = row_integers(arguments.begin);
  problem.end = row_integers(arguments.end);
  problem.index_offset = row_integers(arguments.output_idx_offset);
  if (const TensorView* table = arguments.page_table) {
    problem.page_table = {table->as<int32_t>(), table->collapse(leading).value(), table->strides[-1],
                          static_cast<int32_t>(*arguments.page_size)};
  }

  problem.indices = indices.data;
  problem.indices_stride = indices.collapse(leading).value();
  problem.indices_are_int64 = indices.dtype == DType::kInt64;
  problem.values = values ? values->data : nullptr;
  problem.columns = columns ? columns->as<int32_t>() : nullptr;
  problem.index_fill = arguments.idx_oob_fill_value;

  // torch, too, narrows a double to 16 bits by way of float32.
  const auto fill = static_cast<float>(arguments.value_oob_fill_value);
  if (input.dtype == DType::kBFloat16) {
    problem.value_type = ValueType::kBFloat16;
    problem.value_fill_bits = from_float<BFloat16>(fill).bits;
  } else if (input.dtype == DType::kFloat16) {
    problem.value_type = ValueType::kFloat16;
    problem.value_fill_bits = from_float<Float16>(fill).bits;
  } else {
    problem.value_type = ValueType::kFloat32;
    problem.value_fill_bits = std::bit_cast<uint32_t>(fill);
  }
  return problem;
}

}  // namespace kernel_grid::topk
