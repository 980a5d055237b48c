// The parts of the module `deep_select._native`.
#pragma once

#include <pybind11/pybind11.h>

#include "kernels/runtime/host/device.h"
#include "kernels/topk/gpu/dispatch.h"

namespace kernel_grid::python {

// Adds what tests, the sweep and `python -m deep_select` use to look inside.
void bind_diagnostics(pybind11::module_& module);

// The planner's choice, unless this thread has forced a variant.
topk::gpu::Plan plan_call(const topk::Problem& problem, const Device& device);

}  // namespace kernel_grid::python
