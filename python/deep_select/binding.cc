#include "python/deep_select/binding.h"

#include "kernels/runtime/host/gpus.h"
#include "kernels/topk/arguments.h"
#include "kernels/topk/cpu/run.h"
#include "python/runtime/pybind.h"

namespace kernel_grid::python {
namespace {

constexpr int kArgumentCount = 16;

void run(const topk::Problem& problem, const Tensor& input) {
  if (problem.rows == 0 || problem.k == 0) return;
  if (!input.on_gpu()) {
    const int threads = input.cpu_threads();
    const ReleaseGil released;
    return topk::cpu::run(problem, threads);
  }
  const topk::gpu::Plan plan = plan_call(problem, get_device(input.device));
  const Workspace workspace(input, plan.workspace_bytes);
  void* const stream = input.stream();
  const ReleaseGil released;  // a launch blocks while the stream's queue is full
  const DeviceGuard guard(input.device);
  topk::gpu::launch(plan, problem, workspace.data(), stream);
}

void copy_unless(bool (*fits)(const TensorView&), std::optional<Tensor>& tensor) {
  if (tensor && !fits(*tensor)) *tensor = tensor->contiguous();
}

// Returns (values or None, indices, plain columns or None).
Object select(PyObject* const* args) {
  const auto [input_object, k, sorted, begin_object, end_object, indices_type, sorted_index, output_object,
              offset_object, index_fill, value_fill, return_value, abort_on_nan, page_table_object, page_size,
              return_columns] = *reinterpret_cast<PyObject* const(*)[kArgumentCount]>(args);
  Tensor input(input_object, "input");
  auto begin = input.optional_sibling(begin_object, "begin");
  auto end = input.optional_sibling(end_object, "end");
  auto offset = input.optional_sibling(offset_object, "output_idx_offset");
  auto page_table = input.optional_sibling(page_table_object, "page_table");
  const auto output = input.optional_sibling(output_object, "output_idx");
  const topk::Arguments arguments{
      .input = &input,
      .topk = to_int(k, "topk"),
      .sorted = to_bool(sorted, "sorted"),
      .begin = view_or_null(begin),
      .end = view_or_null(end),
      .indices_type =
          indices_type == Py_None ? std::optional<DType>() : input.framework().to_dtype(indices_type, "indices_type"),
      .sorted_index = to_bool(sorted_index, "sorted_index"),
      .output_idx = view_or_null(output),
      .output_idx_offset = view_or_null(offset),
      .idx_oob_fill_value = to_int(index_fill, "idx_oob_fill_value"),
      .value_oob_fill_value = to_double(value_fill, "value_oob_fill_value"),
      .abort_when_nan_found = to_bool(abort_on_nan, "abort_when_nan_found"),
      .page_table = view_or_null(page_table),
      .page_size = page_size == Py_None ? std::optional<int64_t>() : to_int(page_size, "page_size"),
  };
  const bool return_values = to_bool(return_value, "return_value");
  topk::validate(arguments);

  // `arguments` points at these variables, so it sees the copies.
  if (!topk::fits_as_rows(input)) input = input.contiguous();
  for (auto* per_row : {&begin, &end, &offset}) copy_unless(topk::fits_as_row_integers, *per_row);
  copy_unless(topk::fits_as_page_table, page_table);

  const Shape shape = arguments.output_shape();
  const bool writes_output = output && topk::fits_as_rows(*output);
  const Tensor indices = writes_output ? *output : input.new_empty(shape, arguments.index_dtype());
  std::optional<Tensor> values, columns;
  if (return_values) values = input.new_empty(shape, input.dtype);
  if (return_columns == Py_True) columns = input.new_empty(shape, DType::kInt32);

  run(topk::make_problem(arguments, indices, view_or_null(values), view_or_null(columns)), input);

  if (writes_output) {
    output->mark_modified();
  } else if (output && PyObject_SetItem(output_object, Py_Ellipsis, indices.object().get()) != 0) {
    throw PythonError();
  }
  return make_tuple(object_or_none(values), (output ? *output : indices).object(), object_or_none(columns));
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  translate_errors();
  // Not through pybind11's dispatcher, which would add a tenth to the host time of a call.
  static PyMethodDef methods[] = {method<select, kArgumentCount>("select"), {}};
  if (PyModule_AddFunctions(module.ptr(), methods) != 0) throw pybind11::error_already_set();
  bind_diagnostics(module);
}

}  // namespace kernel_grid::python
