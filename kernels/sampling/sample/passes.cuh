// Takes the steps of an agenda. All but the draw are a pass over the row, and share one loop so that its loads are
// compiled once. Every member of a team sees the same results, so their agendas stay equal.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/agenda.cuh"
#include "kernels/sampling/sample/task.cuh"

namespace kernel_grid::sampling {

template <class T>
class Passes {
 public:
  __device__ __forceinline__ explicit Passes(Task<T>& task)
      : task_(task), shared_(task.shared), agenda_(task.shared.agenda), row_(task.row) {}

  // `listed` top tokens have been written. The end in the result is exact only if the task does not draw.
  __device__ __forceinline__ Outcome run(const Outcome& so_far, uint32_t listed) const {
    __syncthreads();
    if (is_keeper()) agenda_.start(so_far, listed), shared_.winners.reset_bar();
#pragma unroll 1
    while (true) {
      if (is_keeper()) {
        agenda_.choose_step({shared_.settings, shared_.top_p_goal, row_.width(), task_.top_count(),
                             row_.order().end_of_all(), task_.draws()});
      }
      __syncthreads();
      // The broadcast tells the compiler that the lanes agree.
      const auto step = Step(warp::broadcast(uint32_t(agenda_.step), 0));
      if (step == Step::kDone) return agenda_.outcome;
      step == Step::kDraw ? draw() : pass(step);
    }
  }

 private:
  // This thread changes the agenda. Each step has a barrier between that and the reads of all others.
  static __device__ __forceinline__ bool is_keeper() { return threadIdx.x == 0; }

  __device__ __forceinline__ Weights weights() const {
    return agenda_.question == Question::kEndOfTopP ? shared_.weights : Weights::counting(shared_.totals.max);
  }

  __device__ __forceinline__ void pass(Step step) const {
    const Order<T> order = row_.order();
    const bool lists_top_tokens = step == Step::kList && agenda_.question == Question::kTopTokens;
    const Key begin = lists_top_tokens ? agenda_.unlisted : agenda_.search.begin;
    const Key end = step == Step::kWeigh ? agenda_.outcome.winner : agenda_.search.end;
    const Weights weights = this->weights();
    Shortlist<T> list = task_.new_shortlist();
    Bins<T> bins = {};
    bool adds_whole_groups = false;
    if (step == Step::kList) {
      shared_.shortlist.clear();
      // Other members may still be reading the keys that were posted to them for an earlier list.
      team::sync();
    } else if (step == Step::kNarrow) {
      bins = Bins<T>(order, weights.max(), begin, end);
      adds_whole_groups = __all_sync(warp::kAllLanes, bins.are_even && weights.fit_32_bits());
      shared_.histogram.clear();
      __syncthreads();
    }
    uint64_t weight = 0;
    row_.for_each_group(row_.slots_below(end), [&](const Group<T>& group) {
      if (adds_whole_groups) return add_group(shared_.histogram, bins.even, group, order.floor_of(end), weights);
      const uint32_t mask = row_.within(group, begin, end);
      if (step == Step::kWeigh) {
        weight += weigh_roughly(group, mask, weights);
      } else if (step == Step::kList) {
        list.add(group, mask);
      } else {
        bins.add(shared_.histogram, order, group, mask, begin, weights);
      }
    });
    if (step == Step::kWeigh) {
      judge_winner(weight);
    } else if (step == Step::kList) {
      finish_in(list);
    } else {
      const Goal goal = {agenda_.search.goal, shared_.top_p_goal.share};
      const Found found = shared_.histogram.search(
          shared_.spare, [&](uint64_t sum, uint64_t total) { return sum >= goal.given(total); });
      if (is_keeper()) agenda_.search.narrow(order, this->weights(), goal, found);
    }
  }

  // `weight` is this thread's part of the rough weight before the winner. If their sum is too close to the goal to
  // tell, the exact search takes over.
  __device__ __forceinline__ void judge_winner(uint64_t weight) const {
    weight = warp_sum(weight);
    if (warp::lane() == 0) shared_.spare[threadIdx.x / warp::kLanes] = weight;
    __syncthreads();
    task_.post.expect(team::size());
    const bool is_first_warp = warp::index() == 0;
    if (is_first_warp) {
      weight = warp_sum(warp::lane() < kWarps ? shared_.spare[warp::lane()] : 0);
      task_.post.send_to_all(team::member(), ulonglong2{weight});
    }
    const Tray tray = task_.post.receive();
    if (!is_first_warp) return;
    weight = warp_sum(warp::lane() < team::size() ? tray.at<ulonglong2>(warp::lane()).x : 0);
    if (!is_keeper()) return;

    Search& search = agenda_.search;
    const uint64_t doubt = search.goal >> (Weights::kPrecision - 1);
    if (weight + doubt < search.goal) {
      search.begin = search.end;
    } else if (weight >= search.goal + doubt) {
      search.end = agenda_.outcome.winner;
    } else {
      agenda_.rejects = false;
    }
  }

  __device__ __forceinline__ void finish_in(Shortlist<T>& list) const {
    list.share(task_.post);
    list.sort();
    Search& search = agenda_.search;
    const bool lists_top_tokens = __all_sync(warp::kAllLanes, agenda_.question == Question::kTopTokens);
    const uint32_t count = agenda_.next_top_count(task_.top_count());
    Key cut = 0;
    if (lists_top_tokens) {
#pragma unroll 1
      for (uint32_t i = threadIdx.x; i < count; i += kThreads) task_.top_tokens().write(agenda_.listed + i, list[i]);
    } else {
      cut = list.cut(weights(), search.end, {search.goal, shared_.top_p_goal.share});
    }
    __syncthreads();
    if (!is_keeper()) return;
    if (lists_top_tokens) agenda_.listed += count, agenda_.unlisted = list[count - 1] + 1;
    search.begin = search.end = cut ? cut : search.end;
    shared_.has_bounds = false;
  }

  __device__ __forceinline__ void draw() const {
    Draw<T> draw = task_.new_draw();
    const Key end = agenda_.search.end;
    const uint32_t open = row_.slots_below(end);
    if (__any_sync(warp::kAllLanes, !shared_.has_bounds)) draw.bound_unread(row_, open, shared_.shortlist.bounds);
    draw.consider_slots(row_, open, end, shared_.shortlist.bounds, shared_.winners);
    draw.publish_warp(shared_.winners);
    __syncthreads();
    task_.post.expect(team::size());
    const bool is_first_warp = warp::index() == 0;
    if (is_first_warp) task_.post.send_to_all(team::member(), draw.of_block(shared_.winners));
    const Tray tray = task_.post.receive();
    if (!is_first_warp) return;
    const Key winner = draw.of_team(tray, 0);
    if (!is_keeper()) return;
    agenda_.outcome.winner = winner;
    if (agenda_.rejects && outweighs_the_dropped(row_.order().logit(winner), shared_.settings, shared_.totals)) {
      agenda_.search.begin = end;
    }
    shared_.has_bounds = true;
    shared_.winners.reset_bar();
  }

  Task<T>& task_;
  Shared& shared_;
  Agenda& agenda_;
  const Row<T>& row_;
};

}  // namespace kernel_grid::sampling
