#include "kernels/topk/select/arguments.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "kernels/runtime/device/float16.h"

namespace kernel_grid::topk {
namespace {

constexpr int64_t kInt32Min = std::numeric_limits<int32_t>::min();
constexpr int64_t kInt32Max = std::numeric_limits<int32_t>::max();

// As `nan_marker`, this asks for no marker: slot 0 holds the fill, as the other slots do.
constexpr int64_t kNoMarker = -1;

// The tensor as it is seen in the leading shape of the input, if it broadcasts to that.
std::optional<TensorView> broadcast(const TensorView& tensor, const Shape& leading) {
  const int added = leading.ndim() - tensor.ndim();
  if (added < 0) return std::nullopt;
  TensorView view = tensor;
  view.shape = view.strides = leading;
  for (int dim = 0; dim < leading.ndim(); ++dim) {
    const bool repeats = dim < added || tensor.shape[dim - added] == 1;
    if (!repeats && tensor.shape[dim - added] != leading[dim]) return std::nullopt;
    view.strides[dim] = repeats ? 0 : tensor.strides[dim - added];
  }
  return view;
}

void check_per_row(const TensorView* tensor, const TensorView& input, std::initializer_list<DType> dtypes) {
  if (tensor == nullptr) return;
  check_dtype(*tensor, dtypes);
  if (input.ndim() == 2 && tensor->numel() == input.shape[0]) return;
  const Shape leading = input.shape.without_last();
  require(broadcast(*tensor, leading).has_value(), tensor->name, " must have shape ", leading, ", or broadcast to it",
          input.ndim() == 2 ? ", or have one element for each row" : "", ", got ", tensor->shape);
}

void check_page_table(const Arguments& arguments) {
  const TensorView* table = arguments.page_table;
  require((table != nullptr) == arguments.page_size.has_value(),
          "page_table and page_size must be given together, got only ", table ? "page_table" : "page_size");
  require(table || !arguments.page_table_rows, "page_table_rows needs a page_table and a page_size, got neither");
  if (table == nullptr) return;
  check_range("page_size", *arguments.page_size, 1, kInt32Max);
  check_dtype(*table, {DType::kInt32});
  const TensorView& input = arguments.input;
  if (arguments.page_table_rows) {
    check_per_row(arguments.page_table_rows, input, {DType::kInt32});
    check_ndim(*table, 2);
    require(table->shape[0] > 0 || input.shape.without_last().numel() == 0,
            "page_table must have at least one row for page_table_rows to name, got shape ", table->shape);
  } else {
    check_ndim(*table, input.ndim());
    check_shape(*table, input.shape.with_last(table->shape[-1]));
  }
}

void check_buffer(const TensorView& buffer, const Arguments& arguments) {
  check_shape(buffer, arguments.input.shape.with_last(arguments.topk));
  check_no_self_overlap(buffer);
  for (const TensorView* other :
       {&arguments.input, arguments.begin, arguments.end, arguments.output_idx_offset, arguments.page_table,
        arguments.page_table_rows, arguments.output_idx, arguments.output_raw_idx}) {
    if (other != nullptr && other != &buffer) check_no_overlap(buffer, *other);
  }
}

void check_outputs(const Arguments& arguments) {
  if (arguments.indices_type) check_dtype("indices_type", *arguments.indices_type, {DType::kInt32, DType::kInt64});
  if (const TensorView* indices = arguments.output_idx) {
    check_ints(*indices);
    require<TypeError>(indices->dtype == arguments.index_dtype(), "output_idx must be ", arguments.index_dtype(),
                       ", as indices_type says, got ", indices->dtype);
    check_buffer(*indices, arguments);
  }
  const TensorView* raw = arguments.output_raw_idx;
  if (raw != nullptr) {
    check_ints(*raw);
    check_buffer(*raw, arguments);
  }
  if (const TensorView* values = arguments.output_value) {
    check_dtype(*values, {arguments.input.dtype});
    check_buffer(*values, arguments);
  }
  if (arguments.index_dtype() == DType::kInt32 || (raw != nullptr && raw->dtype == DType::kInt32)) {
    check_range("idx_oob_fill_value for int32 indices", arguments.idx_oob_fill_value, kInt32Min, kInt32Max);
    check_range("nan_marker for int32 indices", arguments.nan_marker, kInt32Min, kInt32Max);
  }
}

RowIntegers row_integers(Caller& caller, const TensorView* tensor, const Problem& problem, const TensorView& input) {
  if (tensor == nullptr) return {};
  const bool is_int64 = tensor->dtype == DType::kInt64;
  if (tensor->numel() == problem.rows) {
    if (const auto stride = tensor->collapse(tensor->ndim())) return {tensor->data, *stride, is_int64};
    return {caller.contiguous(*tensor).data, 1, is_int64};
  }
  const Shape leading = input.shape.without_last();
  if (const auto stride = broadcast(*tensor, leading)->collapse(leading.ndim()))
    return {tensor->data, *stride, is_int64};
  const TensorView repeated = caller.new_scratch(leading, tensor->dtype);
  caller.copy(repeated, *tensor);
  return {repeated.data, 1, is_int64};
}

void set_page_table(Caller& caller, const Arguments& arguments, Problem& problem) {
  const TensorView& given = *arguments.page_table;
  const int leading = given.ndim() - 1;
  const TensorView table = given.collapse(leading) ? given : caller.contiguous(given);
  problem.page_table = {.entries = table.as<int32_t>(),
                        .row_stride = table.collapse(leading).value(),
                        .page_stride = table.strides[-1],
                        .page_size = static_cast<int32_t>(*arguments.page_size),
                        .rows = row_integers(caller, arguments.page_table_rows, problem, arguments.input),
                        .last_row = table.shape[0] - 1};

  // A window ends where the table does. The table starts at column 0, or for relative indices at the window.
  const int64_t covered = std::min(table.shape[-1], kInt32Max) * *arguments.page_size;
  problem.longest = static_cast<int32_t>(std::min<int64_t>(problem.width, covered));
  if (!problem.relative) problem.width = problem.longest;
}

void set_value_type(const Arguments& arguments, Problem& problem) {
  // torch, too, narrows a double to 16 bits by way of float32.
  const auto fill = static_cast<float>(arguments.value_oob_fill_value);
  if (arguments.input.dtype == DType::kBFloat16) {
    problem.value_type = ValueType::kBFloat16;
    problem.value_fill_bits = from_float<BFloat16>(fill).bits;
  } else if (arguments.input.dtype == DType::kFloat16) {
    problem.value_type = ValueType::kFloat16;
    problem.value_fill_bits = from_float<Float16>(fill).bits;
  } else {
    problem.value_type = ValueType::kFloat32;
    problem.value_fill_bits = std::bit_cast<uint32_t>(fill);
  }
}

}  // namespace

void validate(const Arguments& arguments) {
  const TensorView& input = arguments.input;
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
  check_outputs(arguments);
}

bool fits_as_rows(const TensorView& tensor) {
  return tensor.has_contiguous_rows() && tensor.collapse(tensor.ndim() - 1).has_value();
}

Problem make_problem(Caller& caller, const Arguments& arguments) {
  const TensorView& input = arguments.input;
  Problem problem;
  problem.rows = input.shape.without_last().numel();
  problem.longest = problem.width = static_cast<int32_t>(input.shape[-1]);
  const bool is_addressable = fits_as_rows(input);
  problem.input = is_addressable ? input.data : caller.contiguous(input).data;
  problem.input_stride = is_addressable ? input.collapse(input.ndim() - 1).value() : problem.width;
  problem.k = static_cast<int32_t>(arguments.topk);
  problem.order = arguments.sorted ? Order::kByValue : arguments.sorted_index ? Order::kByIndex : Order::kAny;
  problem.on_nan = !arguments.do_check_nan          ? OnNan::kCountAsLargest
                   : arguments.abort_when_nan_found ? OnNan::kAbort
                                                    : OnNan::kMarkRow;
  problem.relative = arguments.relative && arguments.begin != nullptr;
  set_value_type(arguments, problem);

  problem.begin = row_integers(caller, arguments.begin, problem, input);
  problem.end = row_integers(caller, arguments.end, problem, input);
  problem.index_offset = row_integers(caller, arguments.output_idx_offset, problem, input);
  if (arguments.page_table != nullptr) set_page_table(caller, arguments, problem);

  problem.index_fill = arguments.idx_oob_fill_value;
  problem.nan_marker = arguments.nan_marker == kNoMarker ? problem.index_fill : arguments.nan_marker;
  return problem;
}

}  // namespace kernel_grid::topk
