#include "kernels/shared/rope/rope.h"

#include "kernels/shared/rope/rope_grid.h"

namespace kernel_grid::rope {

void rotate(Caller& caller, const Args& args, DType dtype) {
  if (args.batch == 0 || args.length == 0 || args.heads == 0 || args.pairs == 0) return;
  const auto has_dtype = [&](const rope_grid::Row& row) { return row.Element == to_string(dtype); };
  caller.launch_best("rope", rope_grid::entries(), has_dtype, args);
}

}  // namespace kernel_grid::rope
