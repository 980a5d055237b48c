// A prefix sum over an array, of its values or of which of them are in use.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/any_type.h"

namespace kernel_grid::moe {

enum class ScanKind {
  kRunningSum,  // inclusive
  // These two give the number of earlier ids in use, complemented where the id is itself unused. As a row index,
  // a complemented rank is negative and so means "none".
  kRankUnlessMinusOne,
  kRankUnlessNegative,
};

inline constexpr int kMaxScanBlocks = 256;

struct ScanArgs {
  ScanKind kind;
  AnyInts input;
  int32_t count;
  int32_t* output;
  int32_t* total;       // may be null
  int32_t* block_sums;  // scratch: kMaxScanBlocks of them
};

}  // namespace kernel_grid::moe
