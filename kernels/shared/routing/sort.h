// A stable argsort of expert ids on a GPU.
#pragma once

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::routing {

// order[p] = the position in `ids` of the p-th smallest id. Equal ids keep their order, and negative ids come first.
void stable_argsort(Caller& caller, const int32_t* ids, int32_t count, int32_t* order);

}  // namespace kernel_grid::routing
