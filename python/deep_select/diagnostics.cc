#include "python/deep_select/diagnostics.h"

#include <limits>
#include <ranges>

#include "kernels/runtime/host/checks.h"
#include "kernels/runtime/host/gpus.h"
#include "kernels/topk/select/cpu.h"
#include "kernels/topk/select/plan.h"

namespace kernel_grid::diagnostics {
namespace {

using namespace python;

Object make_text(std::string_view text) { return Object::steal(PyUnicode_FromStringAndSize(text.data(), text.size())); }

template <class Items, class Convert>
Object make_list(const Items& items, Convert convert) {
  Object list = Object::steal(PyList_New(0));
  for (const auto& item : items) {
    if (PyList_Append(list.get(), convert(item).get()) != 0) throw PythonError();
  }
  return list;
}

int32_t to_count(PyObject* object, const char* name, int32_t least) {
  const int64_t count = to_int(object, name);
  check_range(name, count, least, std::numeric_limits<int32_t>::max());
  return static_cast<int32_t>(count);
}

Device to_device(PyObject* tuple) {
  const std::vector<Object> fields = to_items(tuple, "gpu");
  const auto number = [&](size_t field) { return to_count(fields.at(field).get(), "a field of gpu", 1); };
  return {number(0), number(1), number(2), number(3), to_text(fields.at(4).get(), "name"), number(5), number(6)};
}

Object from_device(const Device& gpu) {
  return make_tuple(make_int(gpu.compute_capability), make_int(gpu.sm_count), make_int(gpu.shared_memory_per_block),
                    make_int(gpu.shared_memory_per_sm), make_text(gpu.name), make_int(gpu.driver_version),
                    make_int(gpu.max_cluster_size));
}

}  // namespace

Object gpus() {
  return make_list(std::views::iota(0, device_count()), [](int ordinal) {
    const Device& gpu = get_device(ordinal);
    return make_tuple(from_device(gpu), make_text(to_string(gpu)));
  });
}

Object variants(PyObject* gpu) { return make_list(topk::gpu::variants(to_device(gpu)), make_text); }

Object force_variant(PyObject* name) { return make_text(topk::gpu::force_variant(to_text(name, "name"))); }

Object plan(PyObject* gpu, PyObject* value_type, PyObject* rows, PyObject* width, PyObject* k, PyObject* order,
            PyObject* ragged, PyObject* values) {
  // The planner looks only at whether a pointer is null, and at its alignment.
  alignas(256) static char placeholder;
  topk::Problem problem;
  problem.input = problem.indices.data = &placeholder;
  problem.input_stride = problem.longest = problem.width = to_count(width, "width", 0);
  problem.indices.stride = problem.k = to_count(k, "k", 1);
  problem.rows = to_count(rows, "rows", 1);
  problem.value_type = static_cast<topk::ValueType>(to_int(value_type, "value_type"));
  problem.order = static_cast<topk::Order>(to_int(order, "order"));
  problem.indices.is_int64 = to_bool(values, "values");
  if (problem.indices.is_int64) problem.values.data = &placeholder;
  if (to_bool(ragged, "ragged")) problem.end = {&placeholder, 1, false};
  const topk::gpu::Plan plan = topk::gpu::plan(problem, to_device(gpu));
  return make_tuple(make_text(plan.variant), make_int(plan.workspace_bytes));
}

Object select_from_list(PyObject* row, PyObject* k) {
  std::vector<float> values;
  for (const Object& item : to_items(row, "row")) values.push_back(to_double(item.get(), "every item of row"));
  std::vector<int64_t> indices(to_count(k, "k", 0));
  topk::Problem problem;
  problem.input = values.data();
  problem.rows = 1;
  problem.longest = problem.width = static_cast<int32_t>(values.size());
  problem.k = static_cast<int32_t>(indices.size());
  problem.value_type = topk::ValueType::kFloat32;
  problem.order = topk::Order::kByValue;
  problem.indices = {indices.data(), problem.k, true};
  topk::cpu::run(problem, 1);
  return make_list(indices, make_int);
}

}  // namespace kernel_grid::diagnostics
