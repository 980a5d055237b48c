// One application of rotary position embedding to a tensor [batch, length, heads, D].
#pragma once

#include <cstdint>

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

  // The angle of pair i at position l is angles[l * pairs + i] or, if that is null,
  // (start_position + l) * 2^(i * log2_frequency_step).
  const float* angles = nullptr;
  int64_t start_position = 0;
  double log2_frequency_step = 0;
  bool inverse = false;  // turns the other way, which is the backward pass
};

}  // namespace kernel_grid::rope
