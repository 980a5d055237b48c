#include <pybind11/pybind11.h>

#include <stdexcept>
#include <string>

#include "tunings.h"

namespace {

void launch(float a, uintptr_t x, uintptr_t y, int64_t count, int capability, uintptr_t stream) {
  const int threads = count < 65536 ? 128 : 512;
  const auto entries = saxpy::tunings::entries();
  const auto* entry = kernel_grid::best(entries, capability, [&](const auto& e) { return e.row.threads == threads; });
  if (!entry) throw std::runtime_error(kernel_grid::unsupported_gpu_message("saxpy", capability, entries));
  const saxpy::Args args{a, reinterpret_cast<const float*>(x), reinterpret_cast<float*>(y), count};
  if (const int error = entry->launch(args, reinterpret_cast<kernel_grid::Stream>(stream))) {
    throw std::runtime_error("saxpy: CUDA error " + std::to_string(error));
  }
}

}  // namespace

PYBIND11_MODULE(_native, module) { module.def("launch", launch); }
