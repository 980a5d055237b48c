// A stable argsort of expert ids on a GPU. `device` is a CUDA ordinal; failures throw.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kernel_grid::routing {

size_t stable_argsort_workspace(int32_t count, int device);

// order[p] = the position in `ids` of the p-th smallest id. Equal ids keep their order, and negative ids come first.
// `workspace` is aligned to 4 bytes.
void stable_argsort(const int32_t* ids, int32_t count, int32_t* order, void* workspace, size_t workspace_bytes,
                    int device, void* stream);

}  // namespace kernel_grid::routing
