// The layout in which TMA and wgmma keep a box in shared memory: rows of 128 bytes, whose eight 16-byte vectors are
// shuffled by the row's number, so that a column of vectors lies in different banks.
#pragma once

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid::sm90 {

inline constexpr int kRowBytes = 128;
inline constexpr int kVectorBytes = 16;
inline constexpr int kRowVectors = kRowBytes / kVectorBytes;

// The pattern repeats after eight rows, and a box must start where it does.
inline constexpr int kSwizzleRows = 8;
inline constexpr int kBoxAlignment = kSwizzleRows * kRowBytes;

// The offset in bytes of a vector within its box.
KERNEL_GRID_HOST_DEVICE constexpr unsigned swizzled(unsigned row, unsigned vector) {
  return row * kRowBytes + (vector ^ row % kSwizzleRows) * kVectorBytes;
}

}  // namespace kernel_grid::sm90
