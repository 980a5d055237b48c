// One pass of SwiGLU over contiguous rows.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/any_type.h"
#include "kernels/shared/fp8/block_scale.h"

namespace kernel_grid::moe {

enum class SwigluWork {
  kForward,
  kBackward,
  kQuantize,
  kQuantizeInput,  // x is [rows, width], and is quantized as it is
};

KERNEL_GRID_HOST_DEVICE constexpr bool quantizes(SwigluWork work) {
  return work == SwigluWork::kQuantize || work == SwigluWork::kQuantizeInput;
}

// How many times `width` elements a row of x has.
KERNEL_GRID_HOST_DEVICE constexpr int parts_of_row(SwigluWork work) {
  return work == SwigluWork::kQuantizeInput ? 1 : 2;
}

struct SwigluArgs {
  int64_t rows = 0;
  int width = 0;
  const void* x = nullptr;  // [rows, 2 * width]: the gates, then the values
  AnyFloats row_scales;     // [rows]; null stands for ones
  void* output = nullptr;   // [rows, width], in FP8 if quantized; shaped like x for kBackward

  // kBackward
  const void* upstream = nullptr;  // [rows, width]
  AnyFloats row_scale_gradients;   // [rows], or null

  // kQuantize and kQuantizeInput
  BlockRule rule;
  ScaleLayout layout;
  void* block_scales = nullptr;
  int padding_rows = 0;  // of UE8M0 scales, after the last row

  KERNEL_GRID_HOST_DEVICE float row_scale(int64_t row) const { return row_scales.data ? row_scales.load(row) : 1.0f; }

  KERNEL_GRID_HOST_DEVICE void store_block_scale(int64_t row, int block, float scale) const {
    layout.store(block_scales, row, block, ceil_div(width, kScaleBlock), scale);
  }

  KERNEL_GRID_HOST_DEVICE void zero_padding_scales(int64_t row) const {
    auto* words = static_cast<int32_t*>(block_scales) + row * layout.line_stride;
    for (int word = 0; word < width / (kScaleBlock * kScalesPerWord); ++word) words[word * layout.word_stride] = 0;
  }
};

}  // namespace kernel_grid::moe
