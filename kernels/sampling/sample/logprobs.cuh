// Writes a row's tokens with their log-probabilities: the drawn one, and the first ones of its order.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/row.cuh"
#include "kernels/sampling/sample/totals.cuh"

namespace kernel_grid::sampling {

template <class T>
class TopTokens {
 public:
  __device__ __forceinline__ TopTokens(const Problem& problem, Order<T> order, const Totals& totals)
      : problem_(problem), order_(order), totals_(totals) {}

  __device__ __forceinline__ void write(uint32_t place, Key key) const {
    if (team::member() > 0) return;
    const int64_t at = int64_t{row_index()} * problem_.top_count + place;
    problem_.top_tokens[at] = token_of(key);
    problem_.top_logprobs[at] = logprob_of(key);
  }

  // One thread of the team calls this.
  __device__ __forceinline__ void write_drawn(Key key) const {
    problem_.tokens[row_index()] = token_of(key);
    if (problem_.logprob) problem_.logprob[row_index()] = logprob_of(key);
  }

 private:
  __device__ __forceinline__ int64_t token_of(Key key) const { return key == kNoKey ? -1 : int64_t{order_.token(key)}; }

  __device__ __forceinline__ float logprob_of(Key key) const {
    return key == kNoKey ? NAN : order_.logit(key) - totals_.max - __logf(totals_.raw_weight);
  }

  const Problem& problem_;
  Order<T> order_;
  const Totals& totals_;
};

}  // namespace kernel_grid::sampling
