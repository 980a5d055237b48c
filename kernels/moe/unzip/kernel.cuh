// The padded expert layout is a running count, down the tokens, of who chose each expert. Blocks take consecutive
// shares of the tokens. One launch counts per share and expert; the next starts from the counts of the earlier shares
// and hands out rows, with their probabilities; the last zeroes what is left. No block waits for another.
//
// The caller's counts only bound the rows: a token beyond its expert's count gets none.
#pragma once

#include "kernels/moe/unzip/args.h"
#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/runtime/device/warp.cuh"

namespace kernel_grid::moe {

inline constexpr int kBatchExperts = ExpertBatch::kCapacity;

// Which of a run of tokens chose each expert of the batch. An id that a token repeats counts once.
struct Choices {
  static constexpr int kTokens = 128;
  static constexpr int kWords = kTokens / 32;
  uint32_t bits[kWords][kBatchExperts];

  // The whole block calls this.
  __device__ void read(const LayoutArgs& args, int64_t first_token, unsigned tokens) {
    __syncthreads();  // the run before is no longer needed
    for (int i = threadIdx.x; i < kWords * kBatchExperts; i += blockDim.x)
      bits[i / kBatchExperts][i % kBatchExperts] = 0;
    __syncthreads();
    for (unsigned pair = threadIdx.x; pair < tokens * args.slots; pair += blockDim.x) {
      const uint64_t expert = static_cast<uint64_t>(args.ids[first_token * args.slots + pair]) - args.first_expert;
      const unsigned token = pair / args.slots;
      if (expert < args.batch.count) atomicOr(&bits[token / 32][expert], 1u << token % 32);
    }
    __syncthreads();
  }

  __device__ bool has(int token, int expert) const { return bits[token / 32][expert] >> token % 32 & 1; }

  __device__ int count_before(int token, int expert) const {
    int count = 0;
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      const int below = token - 32 * word;
      if (below > 0) count += __popc(bits[word][expert] & (below < 32 ? (1u << below) - 1 : ~0u));
    }
    return count;
  }
};

__device__ inline void place_prob(const LayoutArgs& args, int64_t slot, int row) {
  const PaddedRows& out = args.outputs[2];
  if (out.row_bytes == sizeof(uint32_t)) {
    static_cast<uint32_t*>(out.data)[row] = static_cast<const uint32_t*>(args.probs)[slot];
  } else {
    static_cast<uint16_t*>(out.data)[row] = static_cast<const uint16_t*>(args.probs)[slot];
  }
}

// Calls body(first token, tokens) on each run of this block's share, once `choices` holds it.
template <class Body>
__device__ void for_each_run(const LayoutArgs& args, int share, Choices& choices, Body body) {
  const int64_t first = int64_t{blockIdx.x} * share, last = min(first + share, int64_t{args.tokens});
  for (int64_t start = first; start < last; start += Choices::kTokens) {
    const unsigned tokens = min(last - start, int64_t{Choices::kTokens});
    choices.read(args, start, tokens);
    body(start, tokens);
  }
}

template <class Config>
__global__ void __launch_bounds__(Config::threads)
    count_choices_kernel(const __grid_constant__ LayoutArgs args, int share) {
  __shared__ Choices choices;
  wait_and_admit_next_kernel();
  const int expert = threadIdx.x % kBatchExperts;
  int count = 0;
  for_each_run(args, share, choices,
               [&](int64_t, unsigned) { count += choices.count_before(Choices::kTokens, expert); });
  if (threadIdx.x < kBatchExperts) args.scratch[blockIdx.x * kBatchExperts + expert] = count;
}

template <class Config>
__global__ void __launch_bounds__(Config::threads)
    assign_rows_kernel(const __grid_constant__ LayoutArgs args, int share) {
  static_assert(Config::threads % kBatchExperts == 0, "each expert needs the same number of threads");
  __shared__ Choices choices;
  __shared__ int first_row[kBatchExperts], allowed[kBatchExperts], taken[kBatchExperts];
  const int own = threadIdx.x % kBatchExperts;
  const bool owns_expert = threadIdx.x < args.batch.count;

  if (owns_expert) {
    first_row[own] = args.batch.bounds[own];
    allowed[own] = args.batch.items[own];
    taken[own] = 0;
  }
  wait_and_admit_next_kernel();
  int earlier = 0;
#pragma unroll 8
  for (unsigned i = threadIdx.x; i < blockIdx.x * kBatchExperts; i += Config::threads) earlier += args.scratch[i];
  __syncthreads();
  if (own < args.batch.count) atomicAdd(&taken[own], earlier);
  __syncthreads();

  const auto row_of = [&](int token, int expert) {
    if (!choices.has(token, expert)) return -1;
    const int rank = taken[expert] + choices.count_before(token, expert);
    return rank < allowed[expert] ? first_row[expert] + rank : -1;
  };
  for_each_run(args, share, choices, [&](int64_t first_token, unsigned tokens) {
    for (unsigned token = warp::index(); token < tokens; token += Config::threads / warp::kLanes) {
      int32_t* rows = args.rowmap + (first_token + token) * args.experts + args.first_expert;
      for (int expert = warp::lane(); expert < args.batch.count; expert += warp::kLanes)
        rows[expert] = row_of(token, expert);
    }
    for (unsigned pair = threadIdx.x; pair < tokens * args.slots; pair += Config::threads) {
      const int64_t slot = first_token * args.slots + pair;
      const uint64_t expert = static_cast<uint64_t>(args.ids[slot]) - args.first_expert;
      if (expert < args.batch.count) {
        const int row = args.slot_rows[slot] = row_of(pair / args.slots, expert);
        if (row >= 0) place_prob(args, slot, row);
      } else if (args.first_expert == 0) {
        args.slot_rows[slot] = -1;  // unless a later batch has that expert
      }
    }
    __syncthreads();  // this run's rows are out before the count moves on
    if (owns_expert) taken[own] += choices.count_before(Choices::kTokens, own);
  });
  if (owns_expert && blockIdx.x == gridDim.x - 1) {
    args.scratch[kMaxLayoutBlocks * kBatchExperts + own] = min(taken[own], allowed[own]);
  }
}

// The blocks along y share one expert's padding.
template <class Config>
__global__ void __launch_bounds__(Config::threads) zero_padding_kernel(const __grid_constant__ LayoutArgs args) {
  wait_and_admit_next_kernel();
  const int expert = blockIdx.x, thread = blockIdx.y * blockDim.x + threadIdx.x, threads = gridDim.y * blockDim.x;
  const int64_t first_row = args.batch.bounds[expert] + args.scratch[kMaxLayoutBlocks * kBatchExperts + expert];
  for (const PaddedRows& output : args.outputs) {
    uint8_t* bytes = static_cast<uint8_t*>(output.data) + first_row * output.row_bytes;
    const int64_t count = (args.batch.bounds[expert + 1] - first_row) * output.row_bytes;
    const int64_t head = min(count, static_cast<int64_t>(-reinterpret_cast<uintptr_t>(bytes) % sizeof(uint4)));
    const int64_t packets = (count - head) / sizeof(uint4), tail = head + packets * sizeof(uint4);
    if (thread < head) bytes[thread] = 0;
    for (int64_t i = thread; i < packets; i += threads) reinterpret_cast<uint4*>(bytes + head)[i] = uint4{};
    if (tail + thread < count) bytes[tail + thread] = 0;
  }
}

template <class Config>
cudaError_t launch_layout(const LayoutArgs& args, cudaStream_t stream) {
  constexpr int kPaddingBlocks = 1024, kPaddingThreads = 256;
  const int64_t tokens = max(args.tokens, 1);  // without tokens, all rows are still padding
  const int share = round_up(ceil_div(tokens, kMaxLayoutBlocks), Choices::kTokens);
  const unsigned blocks = ceil_div(tokens, share);
  const auto config = [&](dim3 grid, unsigned threads) {
    return LaunchConfig{.grid = grid, .block = threads, .stream = stream, .dependent_launch = kCanStartEarly<Config>};
  };
  KERNEL_GRID_CUDA_TRY(launch_kernel<count_choices_kernel<Config>>(config(blocks - 1, Config::threads), args, share));
  KERNEL_GRID_CUDA_TRY(launch_kernel<assign_rows_kernel<Config>>(config(blocks, Config::threads), args, share));
  const dim3 padding_grid(args.batch.count, ceil_div(kPaddingBlocks, args.batch.count));
  return launch_kernel<zero_padding_kernel<Config>>(config(padding_grid, kPaddingThreads), args);
}

}  // namespace kernel_grid::moe
