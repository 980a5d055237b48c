// What the steps of the kernel have in common: the block's shared memory, and the team's row.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/agenda.cuh"
#include "kernels/sampling/sample/best_strips.cuh"
#include "kernels/sampling/sample/histogram.cuh"
#include "kernels/sampling/sample/logprobs.cuh"
#include "kernels/sampling/sample/shortlist.cuh"
#include "kernels/sampling/sample/totals.cuh"

namespace kernel_grid::sampling {

// Whether the sorted shortlist also yields the top tokens. On sm_80 that takes more registers than there are.
#if __CUDA_ARCH__ >= 900
inline constexpr bool kShortlistYieldsTopTokens = true;
#else
inline constexpr bool kShortlistYieldsTopTokens = false;
#endif

// What the steps after the survey need to know lives here too, which leaves the registers to their loops.
struct Shared {
  uint64_t parameters[kParameters];

  Settings settings;  // They are those that were asked for, unless the row holds +inf.
  Noise noise;
  bool has_bounds;   // Whether the bounds of a draw are there.
  bool is_level;     // Whether every bundle holds the row's maximum.
  bool has_written;  // Whether the survey has written the drawn token.
  bool draws_first;  // Whether the row is greedy, and the drawn token is written with the top tokens.
  Totals totals;
  Leaders leaders;
  Weights weights;
  Goal top_p_goal;
  Key bound;  // No key from here on is kept.
  Key drawn;  // It is the winner of the survey's draw, or kNoKey.
  Agenda agenda;

  union {
    Totals strips[kMaxStrips];
    uint64_t spare[kThreads];  // It serves the steps after the survey.
  };
  PostStorage post;
  Winners winners;
  BestStripsStorage best_strips;
  Histogram histogram;
  ShortlistStorage shortlist;
};

// An SM can set aside 164 KiB, of which it keeps 1 KiB for each block. The next size would leave an H100 too little L1
// for the loads that two blocks have under way, and an A100 has no next size.
static_assert(kBlocksPerSm * (sizeof(Shared) + Split{.strips = kMaxStrips}.maxima_bytes() + 1024) <= 164 * 1024);

template <class T>
struct Task {
  const Args& args;
  Shared& shared;
  Row<T> row;
  Post post;

  // The maxima of the threads' slots lie after `shared`.
  __device__ __forceinline__ Task(const Args& args, Shared& shared)
      : args(args), shared(shared), row(args, reinterpret_cast<float*>(&shared + 1)), post(shared.post) {}

  // Where a row has two teams, the first only draws, and the second only writes the top tokens.
  __device__ __forceinline__ bool is_second_team() const { return blockIdx.y > 0; }
  __device__ __forceinline__ const Duty& duty() const { return args.split.duties[blockIdx.y]; }
  __device__ __forceinline__ bool draws() const { return duty().draws; }
  __device__ __forceinline__ uint32_t top_count() const { return duty().top_count; }

  __device__ __forceinline__ bool may_list_best_strips() const {
    return top_count() > 0 && top_count() <= BestStrips<T>::kMostTokens;
  }

  __device__ __forceinline__ TopTokens<T> top_tokens() const { return {args.problem, row.order(), shared.totals}; }
  __device__ __forceinline__ Draw<T> new_draw() const { return {row.order(), shared.noise, shared.settings.scale()}; }
  __device__ __forceinline__ BestStrips<T> best_strips() const { return {shared.best_strips, row, shared.spare}; }
  __device__ __forceinline__ Shortlist<T> new_shortlist() const { return {shared.shortlist, row.order()}; }
};

}  // namespace kernel_grid::sampling
