// Copies of whole rows between contiguous matrices on a GPU, as bytes: any width and any alignment.
#pragma once

#include "kernels/runtime/host/caller.h"
#include "kernels/shared/routing/args.h"

namespace kernel_grid::routing {

// target[map(t, k)] = source[t]. Each source row is read once. Other target rows are not written.
void scatter_rows(Caller& caller, const void* source, const RowMap& map, void* target, int64_t target_rows,
                  int64_t row_bytes);

// target[i] = source[index[i]], or zeros where index[i] is outside [0, source_rows).
void gather_rows(Caller& caller, const void* source, int64_t source_rows, const int32_t* index, void* target,
                 int64_t target_rows, int64_t row_bytes);

}  // namespace kernel_grid::routing
