// Writes the first tokens of a row's order with their log-probabilities.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/shortlist.cuh"
#include "kernels/sampling/sample/survey.cuh"

namespace kernel_grid::sampling {

struct TopTokensStorage {
  Key keys[kFewKeys];
  uint32_t count;  // It starts at zero.
};

template <class T>
class TopTokens {
 public:
  __device__ __forceinline__ TopTokens(const Problem& problem, Order<T> order, const Totals& totals)
      : problem_(problem), order_(order), totals_(totals) {}

  // The keys below this hold the top tokens and probably few more. It is zero if the leaders cannot tell.
  __device__ __forceinline__ Key reach(const Leaders& leaders) const {
    if (problem_.top_count == 0 || problem_.top_count > Leaders::kCount) return 0;
    const float floor = leaders.values[problem_.top_count - 1];
    return floor > -kInfinity ? order_.end_at(floor) : 0;
  }

  // The list holds the keys below `reach`, and perhaps thousands more that are not worth sorting. Returns false, having
  // written nothing, if too many keys lie below the reach.
  __device__ __forceinline__ bool write_from(const Shortlist<T>& list, Key reach, TopTokensStorage& top) const {
    list.for_each(reach, [&](Key key) {
      const uint32_t place = atomicAdd(&top.count, 1);
      if (place < kFewKeys) top.keys[place] = key;
    });
    __syncthreads();
    if (top.count > kFewKeys) return false;
    // The last warps do this, since the first ones have the most to do with a short list.
    if (const uint32_t mine = kThreads - 1 - threadIdx.x; mine < top.count) {
      uint32_t place = 0;
      in_fours(top.count, [&](uint32_t other, bool exists) { place += (top.keys[other] < top.keys[mine]) & exists; });
      if (place < problem_.top_count) write(place, top.keys[mine]);
    }
    __syncwarp();
    return true;
  }

  __device__ __forceinline__ void write(uint32_t place, Key key) const {
    if (team::member() > 0) return;
    const int64_t at = int64_t{row_index()} * problem_.top_count + place;
    problem_.top_tokens[at] = key == kNoKey ? -1 : int64_t{order_.token(key)};
    problem_.top_logprobs[at] = logprob_of(key);
  }

  __device__ __forceinline__ float logprob_of(Key key) const {
    return key == kNoKey ? NAN : order_.logit(key) - totals_.max - __logf(totals_.raw_weight);
  }

 private:
  const Problem& problem_;
  Order<T> order_;
  const Totals& totals_;
};

}  // namespace kernel_grid::sampling
