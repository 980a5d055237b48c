// Runs the row of a grid that suits a GPU best, for operators whose choice of row needs no more than a predicate.
#pragma once

#include <span>

#include "kernels/runtime/grid/table.h"
#include "kernels/runtime/host/errors.h"
#include "kernels/runtime/host/gpus.h"

namespace kernel_grid {

// `accept` is asked about each entry's row. `what` names the operator in errors. `device` is a CUDA ordinal.
template <class Entry, class Accept, class Args>
void launch_best(const char* what, std::span<const Entry> entries, Accept accept, const Args& args, int device,
                 void* stream) {
  const int capability = get_device(device).compute_capability;
  const Entry* entry = kernel_grid::best(entries, capability, [&](const Entry& each) { return accept(each.row); });
  if (!entry) fail<RuntimeError>(kernel_grid::unsupported_gpu_message(what, capability, entries));
  const DeviceGuard guard(device);
  const int status = entry->launch(args, static_cast<kernel_grid::Stream>(stream));
  if (status != 0) check_cuda(status, concat("launching ", what).c_str());
}

}  // namespace kernel_grid
