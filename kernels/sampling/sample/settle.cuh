// Takes a row from its survey to its result: through one shortlist if it can, and otherwise in further passes.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/aim.cuh"
#include "kernels/sampling/sample/passes.cuh"
#include "kernels/sampling/sample/task.cuh"

namespace kernel_grid::sampling {
namespace settle_detail {

// Whether some leader is dropped. A 32nd of the row then holds no kept token, so the others probably hold few.
template <class T>
__device__ __forceinline__ bool holds_few(const Task<T>& task, Key end) {
  return task.shared.leaders.values[Leaders::kCount - 1] < task.row.order().floor_of(end);
}

// Whether the row begins with one token for each thread that all equal its maximum, as a padding row of zeros does.
// Those are then the first of its order, which a search among so many ties would take several slow passes to find.
template <class T>
__device__ __forceinline__ bool begins_with_ties(const Task<T>& task) {
  if (!__any_sync(warp::kAllLanes, task.shared.is_level)) return false;
  const bool ties = Order<T>::to_logit(task.row.bits(threadIdx.x)) == task.shared.totals.max;
  // The vote tells the compiler that the lanes agree.
  return __any_sync(warp::kAllLanes, __syncthreads_and(ties));
}

// Applies the filters and draws. The list holds all keys below `reach`. If the kept set turns out to go further, the
// outcome stays as it is. Top tokens that are not yet `listed` are written too, if the list is sorted and holds them.
template <class T>
__device__ __forceinline__ void settle_in(const Task<T>& task, const Shortlist<T>& list, Key reach, Outcome& outcome,
                                          uint32_t& listed) {
  Shared& shared = task.shared;
  const Settings& settings = shared.settings;
  Key end = min(outcome.end, reach);
  bool holds_all = reach >= outcome.end;
  // A long list is not worth sorting for one draw. The best of its keys is kept unless those before it reach the goal,
  // and in that case the winner is among them.
  const bool rejects = task.draws() && settings.top_k == 0 && settings.has_top_p() && list.size() > kFewKeys;
  uint64_t goal = 0;
  if (rejects) {
    goal = shared.top_p_goal.amount;
    if (!holds_all || goal == 0) {
      const uint64_t total = list.weigh(shared.weights, end);
      holds_all |= goal > 0 && total >= goal;
      goal = shared.top_p_goal.given(total);
    }
  } else if (settings.needs_search() && !(holds_all && list.size() == 1)) {
    list.sort();
    if (kShortlistYieldsTopTokens && listed < task.top_count() && task.top_count() <= min(list.size(), kThreads)) {
      if (threadIdx.x < task.top_count()) task.top_tokens().write(threadIdx.x, list[threadIdx.x]);
      __syncwarp();
      listed = task.top_count();
    }
    if (settings.top_k > 0 && list.size() >= settings.top_k) {
      end = min(end, list[settings.top_k - 1] + 1);
      holds_all = true;
    }
    if (settings.has_top_p() && (holds_all || shared.top_p_goal.amount > 0)) {
      const Key cut = list.size() <= kFewKeys ? list.cut_few(shared.weights, end, shared.top_p_goal)
                                              : list.cut(shared.weights, end, shared.top_p_goal);
      if (cut) end = cut, holds_all = true;
    }
  }
  if (!holds_all) return;
  outcome.end = end;
  outcome.is_settled = true;
  if (!task.draws()) return;
  do {
    end = outcome.winner = list.draw(task.new_draw(), shared.winners, end);
  } while (rejects && list.weigh(shared.weights, end) >= goal);
}

}  // namespace settle_detail

// `listed` top tokens have been written.
template <class T>
__device__ __forceinline__ Outcome settle(Task<T>& task, uint32_t listed) {
  using namespace settle_detail;
  Shared& shared = task.shared;
  if (!shared.totals.is_valid()) {
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < task.top_count(); i += kThreads) task.top_tokens().write(i, kNoKey);
    return {kNoKey, kNoKey};
  }
  Outcome outcome = {
      .end = shared.bound, .winner = shared.drawn, .is_settled = shared.has_written || !shared.settings.needs_search()};
  const bool has_ties = begins_with_ties(task);
  const Key first_key = task.row.order().end_at(shared.totals.max) - (Key{1} << task.row.order().token_bits);
  if (has_ties && listed < task.top_count() && task.top_count() <= kThreads) {
    if (threadIdx.x < task.top_count()) task.top_tokens().write(threadIdx.x, first_key + threadIdx.x);
    listed = task.top_count();
  }
  __syncwarp();
  if (!shared.has_bounds) {
    Aim aim = {outcome.end, 0};
    if (has_ties && shared.settings.top_k > 0 && shared.settings.top_k <= kThreads) {
      aim.end = aim.reach = first_key + shared.settings.top_k;
    } else if (!outcome.is_settled) {
      aim = take_aim(task.row, shared.settings, shared.totals, shared.leaders, outcome.end, shared.histogram,
                     shared.spare);
    } else if (task.draws() && holds_few(task, outcome.end)) {
      aim.reach = outcome.end;
    }
    outcome.end = aim.end;
    if (aim.reach > 0) {
      Shortlist<T> list = task.new_shortlist();
      list.add_below(task.row, aim.reach);
      list.share(task.post);
      if (list.fits()) settle_in(task, list, aim.reach, outcome, listed);
    }
  }
  const bool is_done = outcome.is_settled && (outcome.winner != kNoKey || !task.draws());
  return is_done && listed == task.top_count() ? outcome : Passes<T>(task).run(outcome, listed);
}

}  // namespace kernel_grid::sampling
