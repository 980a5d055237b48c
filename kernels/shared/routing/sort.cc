#include "kernels/shared/routing/sort.h"

#include "kernels/shared/routing/sort_grid.h"

namespace kernel_grid::routing {

void stable_argsort(Caller& caller, const int32_t* ids, int32_t count, int32_t* order) {
  if (count == 0) return;
  size_t bytes = 0;
  SortArgs args{ids, count, order, nullptr, &bytes};
  caller.launch_best("the sizing of the sort", sort_grid::entries(), args);
  args.workspace = caller.new_workspace(bytes);
  caller.launch_best("the sort of expert ids", sort_grid::entries(), args);
}

}  // namespace kernel_grid::routing
