// A host list, such as one entry per expert, in a form that travels to the GPU as a kernel argument. That needs no
// copy from host memory, so it neither waits nor stands in the way of graph capture.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid::moe {

// Consecutive ranges of positions, each with an item. A longer list takes several launches.
template <class Item, int Capacity>
struct Segments {
  static constexpr int kCapacity = Capacity;

  int count = 0;
  int32_t bounds[Capacity + 1] = {};  // segment i is [bounds[i], bounds[i + 1])
  Item items[Capacity] = {};

  KERNEL_GRID_HOST_DEVICE int32_t first() const { return bounds[0]; }
  KERNEL_GRID_HOST_DEVICE int32_t last() const { return bounds[count]; }
  KERNEL_GRID_HOST_DEVICE int32_t length(int i) const { return bounds[i + 1] - bounds[i]; }

  // The segment that holds a position in [first(), last()).
  KERNEL_GRID_HOST_DEVICE int find(int32_t position) const {
    int low = 0;
    for (int high = count; high - low > 1;) {
      const int middle = (low + high) / 2;
      (bounds[middle] <= position ? low : high) = middle;
    }
    return low;
  }

  // Describes a list of `total` entries, kCapacity at a time, and calls `flush` with the number of each batch's first
  // entry. `describe(i)` returns {length, item}; the lengths must add up to an int32.
  template <class Describe, class Flush>
  void in_batches(int64_t total, Describe describe, Flush flush) {
    for (int64_t start = 0; start < total; start += Capacity) {
      bounds[0] = start == 0 ? 0 : last();
      for (count = 0; count < Capacity && start + count < total; ++count) {
        const auto [length, item] = describe(start + count);
        bounds[count + 1] = bounds[count] + static_cast<int32_t>(length);
        items[count] = item;
      }
      flush(start);
    }
  }
};

}  // namespace kernel_grid::moe
