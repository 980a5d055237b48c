// What a block concludes from the letters of the survey, and leaves in shared memory. Each function is the job of one
// warp, so that they run side by side. Where a function takes the row's totals, only one of its lanes calls it.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/aim.cuh"
#include "kernels/sampling/sample/task.cuh"

namespace kernel_grid::sampling {

// Writes the token at once if the survey's winner is sure to be kept.
template <class T>
__device__ __forceinline__ void conclude_draw(const Task<T>& task, const Settings& asked, const Totals& totals,
                                              Key drawn, Wants wants) {
  const Order<T> order = task.row.order();
  if (!totals.is_valid()) drawn = kNoKey;
  const bool is_kept =
      drawn != kNoKey && (!asked.has_top_p() || outweighs_the_dropped(order.logit(drawn), asked, totals));
  if (is_kept && team::member() == 0) TopTokens<T>(task.args.problem, order, totals).write_drawn(drawn);
  task.shared.drawn = drawn;
  task.shared.has_bounds = wants.draw && totals.max < kInfinity;
  task.shared.has_written = is_kept;
  task.shared.draws_first = wants.best_strips && asked.top_k == 1;
}

// Finds the end of the kept set as far as it follows from the totals alone.
template <class T>
__device__ __forceinline__ void conclude_bound(const Task<T>& task, const Settings& asked, const Totals& totals) {
  const Settings settings = totals.max == kInfinity ? Settings::greedy() : asked;
  Key bound = task.row.order().end_of_finite();
  if (settings.min_p > 0 || settings.weighs_whole_row()) {
    const float floor = __fsub_ru(totals.max, settings.depth(__fdividef(totals.weight, task.row.width())));
    bound = task.row.order().end_at(fmaxf(floor, -kMaxFloat));
  }
  task.shared.totals = totals;
  task.shared.settings = settings;
  task.shared.bound = bound;
}

// Turns top-p into a goal in integer weights.
template <class T>
__device__ __forceinline__ void conclude_weights(const Task<T>& task, const Settings& asked, const Totals& totals) {
  if (!asked.has_top_p()) return;
  const Weights weights(totals.max, asked.scale(), totals.weight, task.row.order().token_bits);
  Goal goal = {0, asked.top_p};
  if (asked.weighs_whole_row()) goal.amount = goal.given(weights.of_sum(totals.weight));
  task.shared.weights = weights;
  task.shared.top_p_goal = goal;
}

// Notes whether the row is level, and ranks its leaders if a filter is going to use them.
template <class T>
__device__ __forceinline__ void conclude_leaders(const Task<T>& task, const Settings& asked, Tray tray) {
  const float leader = bundle_of_lane(tray).max;
  const bool is_level = __all_sync(warp::kAllLanes, warp::lane() >= kBundles || leader == tray.at<Totals>(0).max);
  if (warp::lane() == 0) task.shared.is_level = is_level;
  const bool are_used =
      asked.needs_search() ? asked.top_k > 1 && aims_by_leaders(asked, task.row.strips()) : asked.min_p > 0;
  if (__any_sync(warp::kAllLanes, are_used)) task.shared.leaders.rank(leader);
}

}  // namespace kernel_grid::sampling
