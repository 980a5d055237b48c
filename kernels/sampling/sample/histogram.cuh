// A histogram of 64-bit amounts in each block of a team, and the search for the bin in which their sum reaches a goal.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/args.h"
#include "kernels/sampling/sample/math.cuh"
#include "kernels/sampling/sample/team.cuh"

namespace kernel_grid::sampling {

// A warp searches the sections, and then the bins of one section.
inline constexpr uint32_t kSections = warp::kLanes;
inline constexpr uint32_t kLogBins = 10;
inline constexpr uint32_t kBins = 1 << kLogBins;
static_assert(kBins == kSections * warp::kLanes, "a section has one bin for each lane");

// The sums before a bin, through it, and of all bins. If no bin reaches the goal, `bin` is kBins and all are the total.
struct Found {
  uint32_t bin;
  uint64_t before;
  uint64_t through;
  uint64_t total;
};

// Shared memory has fast atomics only for 32 bits, so the two words of an amount are kept apart.
struct Histogram {
  uint32_t low[kBins];
  uint32_t high[kBins];
  uint64_t sections[kSections];
  Found found;

  // A barrier must follow.
  __device__ __forceinline__ void clear() {
#pragma unroll
    for (uint32_t i = 0; i < kBins; i += kThreads) low[i + threadIdx.x] = high[i + threadIdx.x] = 0;
  }

  __device__ __forceinline__ void add(uint32_t bin, uint64_t amount) {
    const uint32_t carried = (amount + atomicAdd(&low[bin], uint32_t(amount))) >> 32;
    if (carried) atomicAdd(&high[bin], carried);
  }

  // Finds the first bin for which reaches(sum through it, total) holds, over the histograms of the whole team.
  // `parts` is spare shared memory with room for one amount from each thread.
  template <class Reaches>
  __device__ __forceinline__ Found search(uint64_t* parts, Reaches reaches) {
    const uint32_t warp_index = warp::index(), lane = warp::lane();
    __syncthreads();
#pragma unroll
    for (uint32_t i = 0; i < kBins; i += kThreads) {
      const uint64_t sum = warp_sum(amount(i + threadIdx.x));
      if (lane == 0) sections[(i + threadIdx.x) / warp::kLanes] = sum;
    }
    team::sync();
    // The first round finds a section, and the second a bin. Each warp fetches the amounts of one member.
    Found result = {0, 0, 0, 0};
#pragma unroll 1
    for (int round = 0; round < 2; ++round) {
      const auto part_of = [&](const Histogram& member) {
        return round == 0 ? member.sections[lane] : member.amount(result.bin * warp::kLanes + lane);
      };
      if (team::size() > 1) parts[threadIdx.x] = warp_index < team::size() ? part_of(team::of(warp_index, *this)) : 0;
      __syncthreads();
      team::arrive();
      if (warp_index == 0) {
        uint64_t own = 0;
        if (team::size() == 1) {
          own = part_of(*this);
        } else {
#pragma unroll
          for (uint32_t member = 0; member < kMaxTeamSize; ++member) own += parts[member * warp::kLanes + lane];
        }
        const uint64_t through = result.before + warp_running_sum(own);
        const uint64_t total = round == 0 ? __shfl_sync(warp::kAllLanes, through, warp::kLanes - 1) : result.total;
        const int first = first_lane_with(reaches(through, total));
        if (first < 0 && lane == 0) found = {kBins, total, total, total};
        if (first == lane) found = {result.bin * warp::kLanes + lane, through - own, through, total};
      }
      __syncthreads();
      team::wait();
      result = found;
      if (result.bin == kBins) break;
    }
    return result;
  }

 private:
  __device__ __forceinline__ uint64_t amount(uint32_t bin) const { return uint64_t{high[bin]} << 32 | low[bin]; }
};

}  // namespace kernel_grid::sampling
