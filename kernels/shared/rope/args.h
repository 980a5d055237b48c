// One application of rotary position embedding to a tensor [batch, length, heads, D].
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/runtime/device/any_type.h"

namespace kernel_grid::rope {

// In elements. The elements of a head are adjacent.
struct Strides {
  int64_t batch = 0;
  int64_t position = 0;
  int64_t head = 0;
};

struct Args {
  // Either the same tensor or disjoint ones. Only the first 2 * pairs elements of each head are read and written.
  const void* input = nullptr;
  void* output = nullptr;
  Strides input_strides;
  Strides output_strides;

  int64_t batch = 0;
  int64_t length = 0;
  int heads = 0;
  int pairs = 0;
  bool interleaved = false;  // pair i is elements (2i, 2i + 1), instead of (i, i + pairs)

  // The angle of pair i of token l is angles[l * pairs + i] or, if that is null, a position times a frequency. The
  // position is start_position plus positions[b * length + l], or plus l if that is null. The frequency is
  // frequencies[i], or 2^(i * log2_frequency_step) if that is null.
  const float* angles = nullptr;
  int64_t start_position = 0;
  AnyInts positions = {};
  AnyFloats frequencies = {};
  double log2_frequency_step = 0;
  bool inverse = false;  // turns the other way, which is the backward pass

  // In float64: in float32 it would be off by 0.004 at position 100,000. `token` counts through the whole batch.
  KERNEL_GRID_HOST_DEVICE double angle(int64_t token, int64_t l, int pair) const {
    if (angles) return angles[l * pairs + pair];
    const double position = static_cast<double>(start_position) + (positions.data ? positions[token] : l);
    return position * (frequencies.data ? frequencies.load(pair) : exp2(pair * log2_frequency_step));
  }
};

}  // namespace kernel_grid::rope
