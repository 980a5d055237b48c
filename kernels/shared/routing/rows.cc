#include "kernels/shared/routing/rows.h"

#include "kernels/shared/routing/rows_grid.h"

namespace kernel_grid::routing {

void scatter_rows(Caller& caller, const void* source, const RowMap& map, void* target, int64_t target_rows,
                  int64_t row_bytes) {
  const RowCopyArgs args{source, target, map, target_rows, row_bytes};
  caller.launch_best("the row scatter", rows_grid::entries(), [](const auto& row) { return row.scatter; }, args);
}

void gather_rows(Caller& caller, const void* source, int64_t source_rows, const int32_t* index, void* target,
                 int64_t target_rows, int64_t row_bytes) {
  const RowMap map{.rows = index, .tokens = target_rows, .slots = 1, .token_stride = 1, .slot_stride = 0};
  const RowCopyArgs args{source, target, map, source_rows, row_bytes};
  caller.launch_best("the row gather", rows_grid::entries(), [](const auto& row) { return !row.scatter; }, args);
}

}  // namespace kernel_grid::routing
