// Runs a step of args.h with a thread per index.
#pragma once

#include "kernels/moe/steps/args.h"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/runtime/device/packet.cuh"
#include "kernels/runtime/device/warp.cuh"

namespace kernel_grid::moe {

__device__ inline bool within(int64_t value, int64_t first, int64_t last) { return first <= value && value < last; }

__device__ inline void set_token(const RowTokens& tokens, int64_t row, int64_t token) {
  if (row < tokens.wide_count) tokens.wide[row] = token;
  if (tokens.narrow) tokens.narrow[row] = token;
}

__device__ inline void apply(const PrependZeros& step, int64_t i) {
  step.target[i] = i < step.zeros ? 0 : step.source[i - step.zeros];
}

__device__ inline void apply(const ClearTokens& step, int64_t row) { set_token(step.tokens, row, -1); }

__device__ inline void apply(const InvertRowmap& step, int64_t i) {
  const int64_t token = i / step.columns, row = step.rowmap[token * step.stride + i % step.columns];
  if (within(row, step.first_row, step.last_row)) set_token(step.tokens, row - step.first_row, token);
}

__device__ inline void apply(const LookUpRows& step, int64_t i) {
  const int64_t id = step.ids[i];
  const int32_t row = within(id, 0, step.experts) ? step.rowmap[i / step.slots * step.experts + id] : -1;
  const auto copy = [&]<class Bits>(Bits* output) {
    if (within(row, step.chunks.first(), step.chunks.last())) {
      const int chunk = step.chunks.find(row);
      output[i] = static_cast<const Bits*>(step.chunks.items[chunk])[row - step.chunks.bounds[chunk]];
    } else if (step.first_batch) {
      output[i] = 0;
    }
  };
  step.element_bytes == 2 ? copy(static_cast<uint16_t*>(step.output)) : copy(static_cast<uint32_t*>(step.output));
}

__device__ inline void apply(const CountIds& step, int64_t i) {
  const int64_t id = step.ids[i];
  if (!within(id, 0, step.experts)) return;
  // Atomics on one address queue up, so lanes with the same id add once.
  const uint32_t same = __match_any_sync(__activemask(), static_cast<int32_t>(id));
  if (warp::count_below(same) == 0) atomicAdd(step.counts + id, __popc(same));
}

__device__ inline void apply(const CompactPairs& step, int64_t i) {
  const int64_t all_slots = step.tokens * step.slots;
  if (const int32_t rank = i < all_slots ? step.ranks[i] : -1; rank >= 0) {
    step.pair_ids[rank] = min(step.ids[i], int64_t{INT32_MAX});
    step.pair_tokens[rank] = i / step.slots;
  }
  if (i > step.tokens) return;
  const int32_t start = i * step.slots < all_slots ? step.ranks[i * step.slots] : step.pairs;
  step.token_starts[i] = start < 0 ? ~start : start;
}

__device__ inline void apply(const ApplyOrder& step, int64_t i) {
  const int32_t pair = step.order[i];
  step.inverse[pair] = i;
  step.sorted_tokens[i] = step.pair_tokens[pair];
}

template <int N>
__device__ void apply(const ConvertRows<N>& step, int64_t i) {
  int64_t offset = i * N;
  if (step.index.data) {
    const int64_t row = step.index[i / step.packets];
    if (!within(row, step.first_row, step.first_row + step.target_rows)) return;
    offset = ((row - step.first_row) * step.packets + i % step.packets) * N;
  }
  auto values = step.source.visit([&](const auto* source) { return load_floats<N>(source + i * N); });
  step.target.visit([&](auto* target) {
    if (step.index.data) {
      const auto old = load_floats<N>(target + offset);
#pragma unroll
      for (int k = 0; k < N; ++k) values[k] += old[k];
    }
    store_floats(target + offset, values);
  });
}

template <class Config, class Step>
__global__ void __launch_bounds__(Config::threads) step_kernel(const __grid_constant__ Step step, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * Config::threads + threadIdx.x;
  if (i < count) apply(step, i);
}

template <class Config>
cudaError_t launch_step(const StepArgs& args, cudaStream_t stream) {
  const LaunchConfig config{
      .grid = dim3(ceil_div(args.count, Config::threads)), .block = Config::threads, .stream = stream};
  return std::visit(
      [&]<class Step>(const Step& step) { return launch_kernel<step_kernel<Config, Step>>(config, step, args.count); },
      args.step);
}

}  // namespace kernel_grid::moe
