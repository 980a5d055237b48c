#include <pybind11/stl.h>

#include "kernels/runtime/host/errors.h"
#include "kernels/runtime/host/gpus.h"
#include "kernels/topk/cpu/run.h"
#include "python/deep_select/binding.h"
#include "python/runtime/object.h"

namespace kernel_grid::python {
namespace {

namespace py = pybind11;
using namespace py::literals;

// The class UnservedError. It is raised as a Python error, since `select` does not pass pybind11's translators.
PyObject* unserved_error = nullptr;

thread_local std::string forced_variant;

// A call on packed, aligned rows, for the planner alone: its pointers lead nowhere.
topk::Problem imagine_problem(topk::ValueType value_type, int64_t rows, int32_t width, int32_t k, topk::Order order,
                              bool ragged, bool values) {
  require(rows > 0 && k > 0 && width >= 0, "a plan needs rows > 0, k > 0 and width >= 0");
  alignas(256) static char placeholder;
  topk::Problem problem;
  problem.input = problem.indices = &placeholder;
  problem.input_stride = problem.width = width;
  problem.indices_stride = problem.k = k;
  problem.rows = rows;
  problem.value_type = value_type;
  problem.order = order;
  problem.indices_are_int64 = values;
  if (ragged) problem.end = {&placeholder, 1, false};
  if (values) problem.values = &placeholder;
  return problem;
}

// The CPU path on a plain list, so that it can be checked with no framework installed.
std::vector<int64_t> select_from_list(const std::vector<float>& row, int32_t k) {
  std::vector<int64_t> indices(k);
  topk::Problem problem;
  problem.input = row.data();
  problem.rows = 1;
  problem.width = static_cast<int32_t>(row.size());
  problem.k = k;
  problem.value_type = topk::ValueType::kFloat32;
  problem.order = topk::Order::kByValue;
  problem.indices = indices.data();
  topk::cpu::run(problem, 1);
  return indices;
}

}  // namespace

topk::gpu::Plan plan_call(const topk::Problem& problem, const Device& device) {
  if (forced_variant.empty()) return topk::gpu::plan(problem, device);
  if (const auto plan = topk::gpu::plan_variant(problem, device, forced_variant)) return *plan;
  const std::string message =
      concat(forced_variant, " cannot serve ", problem.rows, " x ", problem.width, " with k ", problem.k);
  PyErr_SetString(unserved_error, message.c_str());
  throw PythonError();
}

void bind_diagnostics(py::module_& module) {
  py::class_<Device>(module, "Device", py::module_local())
      .def(py::init<int, int, int, int, std::string, int>(), "compute_capability"_a, "sm_count"_a,
           "shared_memory_per_block"_a, "shared_memory_per_sm"_a, "name"_a = "", "driver_version"_a = 13000)
      .def_readonly("compute_capability", &Device::compute_capability)
      .def_readonly("sm_count", &Device::sm_count)
      .def_readonly("name", &Device::name)
      .def("__str__", [](const Device& device) { return to_string(device); });
  module.def("device_count", &device_count);
  module.def("get_device", &get_device, py::return_value_policy::copy);
  module.def("variants", &topk::gpu::variants);
  module.def("select_from_list", &select_from_list);

  unserved_error = py::exception<void>(module, "UnservedError", PyExc_ValueError).release().ptr();
  module.def("force_variant", [](std::string name) { return std::exchange(forced_variant, std::move(name)); });
  module.def("plan", [](const Device& device, int value_type, int64_t rows, int32_t width, int32_t k, int order,
                        bool ragged, bool values) {
    const topk::gpu::Plan plan = plan_call(imagine_problem(static_cast<topk::ValueType>(value_type), rows, width, k,
                                                           static_cast<topk::Order>(order), ragged, values),
                                           device);
    return std::pair(std::string(plan.variant), plan.workspace_bytes);
  });
}

}  // namespace kernel_grid::python
