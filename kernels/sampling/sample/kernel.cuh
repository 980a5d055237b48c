// The sampler's one kernel. A team surveys its row, finds the end of the kept set, and then draws a token or writes the
// filtered row. docs/sampling.md explains the steps.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/sampling/sample/mask.cuh"
#include "kernels/sampling/sample/settle.cuh"
#include "kernels/sampling/sample/survey.cuh"

namespace kernel_grid::sampling {

template <class Config>
__global__ void __launch_bounds__(kThreads, kBlocksPerSm) sample_kernel(const __grid_constant__ Args args) {
  extern __shared__ Shared memory[];
  Task<typename Config::Logit> task(args, team::pinned(memory[0]));
  survey(task);
  const bool has_listed = task.may_list_best_strips() && task.shared.totals.is_valid() &&
                          task.best_strips().write(task.top_tokens(), task.top_count(), task.shared.draws_first);
  const uint32_t listed = has_listed ? task.top_count() : 0;
  if (listed == task.top_count() && (task.shared.has_written || task.shared.draws_first || task.is_second_team()))
    return;

  const Outcome outcome = settle(task, listed);
  if (args.problem.filtered.data) return write_masked(task.row, outcome.end, args.problem.filtered);
  if (threadIdx.x == 0 && team::member() == 0 && task.draws()) task.top_tokens().write_drawn(outcome.winner);
}

template <class Config>
cudaError_t launch_sample(const Args& args, cudaStream_t stream) {
  const Split& split = args.split;
  const LaunchConfig config = {.grid = dim3(args.problem.rows * split.team_size, split.has_second_team ? 2 : 1),
                               .block = kThreads,
                               .shared_bytes = sizeof(Shared) + split.maxima_bytes(),
                               .stream = stream,
                               .cluster_size = split.team_size > 1 ? int(split.team_size) : 0,
                               .dependent_launch = kCanStartEarly<Config>};
  return launch_kernel<sample_kernel<Config>>(config, args);
}

}  // namespace kernel_grid::sampling
