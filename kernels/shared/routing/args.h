#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid::routing {

// For each token and slot, a row of another matrix. A row outside that matrix means "none".
struct RowMap {
  const int32_t* rows;
  int64_t tokens;
  int64_t slots;
  int64_t token_stride;
  int64_t slot_stride;

  KERNEL_GRID_HOST_DEVICE int32_t row(int64_t token, int64_t slot) const {
    return rows[token * token_stride + slot * slot_stride];
  }
};

struct RowCopyArgs {
  const void* source;
  void* target;
  RowMap map;
  int64_t mapped_rows;  // of the matrix that the map points into
  int64_t row_bytes;
};

// As in CUB, a call with no workspace only stores the size that it needs.
struct SortArgs {
  const int32_t* ids;
  int32_t count;
  int32_t* order;
  void* workspace;
  size_t* workspace_bytes;
};

}  // namespace kernel_grid::routing
