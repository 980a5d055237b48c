#include "kernels/shared/routing/sort.h"

#include "kernels/runtime/host/launch_best.h"
#include "kernels/shared/routing/sort_grid.h"

namespace kernel_grid::routing {
namespace {

void launch(const SortArgs& args, int device, void* stream) {
  if (args.count == 0) return;
  launch_best("the sort of expert ids", sort_grid::entries(), [](const auto&) { return true; }, args, device, stream);
}

}  // namespace

size_t stable_argsort_workspace(int32_t count, int device) {
  size_t bytes = 0;
  launch({nullptr, count, nullptr, nullptr, &bytes}, device, nullptr);
  return bytes;
}

void stable_argsort(const int32_t* ids, int32_t count, int32_t* order, void* workspace, size_t workspace_bytes,
                    int device, void* stream) {
  launch({ids, count, order, workspace, &workspace_bytes}, device, stream);
}

}  // namespace kernel_grid::routing
