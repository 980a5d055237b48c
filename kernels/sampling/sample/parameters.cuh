// Loads a row's parameters. Each of a warp's first lanes loads one, so that they all take one trip to memory.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/args.h"
#include "kernels/sampling/sample/row.cuh"

namespace kernel_grid::sampling {

class Parameters {
 public:
  // This reads no global memory, so it may run before the kernel ahead of this one has ended.
  __device__ __forceinline__ explicit Parameters(const Problem& problem) {
    const PerRow& mine = problem.parameters[min(warp::lane(), kParameters - 1)];
    const int64_t offset = row_index() * mine.stride;
    source_ = mine.data ? reinterpret_cast<const uint32_t*>(mine.data + offset) : nullptr;
    words_ = !mine.data ? 0 : mine.is_wide ? 2 : 1;
    low_ = mine.value + offset, high_ = (mine.value + offset) >> 32;
    if (source_) select::ptx::prefetch(reinterpret_cast<const uint4*>(source_));
  }

  // It does not wait for the words, so that the first logits can be asked for meanwhile.
  __device__ __forceinline__ void load() {
    if (words_ > 0) low_ = source_[0];
    if (words_ > 1) high_ = source_[1];
  }

  // This lane's parameter, as PerRow gives it.
  __device__ __forceinline__ uint64_t own() const {
    return uint64_t{words_ == 1 ? uint32_t(int32_t(low_) >> 31) : high_} << 32 | low_;
  }

  // A whole warp calls these.
  __device__ __forceinline__ uint64_t integer(Parameter which) const {
    return __shfl_sync(warp::kAllLanes, own(), which);
  }
  __device__ __forceinline__ float real(Parameter which) const { return __uint_as_float(warp::broadcast(low_, which)); }

 private:
  const uint32_t* source_;
  uint32_t words_;  // This many 32-bit words are to be loaded from the source.
  uint32_t low_;
  uint32_t high_;
};

}  // namespace kernel_grid::sampling
