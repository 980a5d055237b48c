// The sampler's one kernel. A team surveys its row, finds the end of the kept set, and then draws a token or writes the
// filtered row. docs/sampling.md explains the steps.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/sampling/sample/aim.cuh"
#include "kernels/sampling/sample/logprobs.cuh"
#include "kernels/sampling/sample/mask.cuh"
#include "kernels/sampling/sample/search.cuh"
#include "kernels/sampling/sample/survey.cuh"

namespace kernel_grid::sampling {

// A block's shared memory. What the steps after the survey need to know lives here too, which leaves the registers to
// their loops.
struct Shared {
  Settings asked;
  Noise noise;

  Settings settings;  // They are those that were asked for, unless the row holds +inf.
  Totals totals;
  Leaders leaders;
  Weights weights;
  Goal top_p_goal;
  Key bound;     // No key from here on is kept.
  Key drawn;     // It is the winner of the last pass that drew, or kNoKey.
  Key unlisted;  // The top tokens below this key have been written.

  SurveyStorage survey;
  Winners winners;
  Histogram histogram;
  ShortlistStorage shortlist;
  TopTokensStorage top_tokens;
};

// What a team knows of its row's result so far.
struct Outcome {
  Key end;          // No key from here on is kept.
  Key winner;       // It is the drawn key, or kNoKey.
  bool is_settled;  // Whether top-k and top-p need no further search.
  uint32_t listed;  // This many top tokens have been written.
};

template <class T>
class Sampler {
 public:
  __device__ __forceinline__ Sampler(const Args& args, Shared& shared, float* maxima)
      : args_(args), problem_(args.problem), shared_(shared), row_(args, maxima) {}

  __device__ __forceinline__ void run() const {
    survey();
    const Outcome outcome = settle();
    if (!draws()) return write_masked(row_, outcome.end, problem_.filtered);
    if (threadIdx.x > 0 || team::member() > 0) return;
    problem_.tokens[row_index()] = outcome.winner == kNoKey ? -1 : int64_t{row_.order().token(outcome.winner)};
    if (problem_.logprob) problem_.logprob[row_index()] = top_tokens().logprob_of(outcome.winner);
  }

 private:
  __device__ __forceinline__ bool draws() const { return problem_.tokens != nullptr; }
  __device__ __forceinline__ TopTokens<T> top_tokens() const { return {problem_, row_.order(), shared_.totals}; }
  __device__ __forceinline__ Draw<T> new_draw() const {
    return {row_.order(), shared_.noise, shared_.settings.scale()};
  }

  // A histogram is never searched while a shortlist is in use.
  __device__ __forceinline__ uint64_t* spare() const { return shared_.shortlist.keys; }

  __device__ __forceinline__ void survey() const {
    // Each of a warp's first lanes loads one parameter, so that they all take one trip to memory.
    const PerRow parameter = problem_.parameters[min(warp::lane(), kParameters - 1)];
    if (parameter.data) {
      select::ptx::prefetch(reinterpret_cast<const uint4*>(parameter.data + row_index() * parameter.stride));
    }
    row_.prefetch(row_.strip_start(0));
    shared_.histogram.clear();
    if (threadIdx.x == 0) shared_.winners.reset_bar();
    __syncthreads();
    wait_and_admit_next_kernel();
    const Group<T> first_group = row_.load(row_.strip_start(0));
    const uint64_t value = parameter[row_index()];
    __syncwarp();
    const auto value_of = [&](Parameter which) { return __shfl_sync(warp::kAllLanes, value, which); };
    const Settings asked = Settings::of(problem_, value_of);
    const Noise noise(value_of(kSeed), value_of(kPosition));
    if (threadIdx.x == 0) shared_.asked = asked, shared_.noise = noise, shared_.top_tokens.count = 0;
    __syncwarp();

    const float scale = asked.scale();
    const Wants wants = {
        .weight = asked.weighs_whole_row() || (asked.has_top_p() && row_.width() > Weights::kMaxUnweighedWidth),
        .raw_weight = problem_.logprob != nullptr,
        .leaders = problem_.top_count > 0 ||
                   (asked.needs_search() ? asked.top_k > 1 && aims_by_leaders(asked, row_.strips()) : asked.min_p > 0),
        .draw = draws() && asked.keeps_all()};
    Draw<T> draw(row_.order(), noise, scale);
    read_strips(row_, first_group, scale, wants, draw, shared_.winners, shared_.survey);
    if (wants.draw) draw.publish_warp(shared_.winners);
    __syncthreads();
    const int warp_index = warp::index();
    add_up_bundles(row_.strips(), scale, wants, shared_.survey);
    if (wants.draw && warp_index == kWarps - 1) draw.publish_block(shared_.winners);
    team::sync();

    // Four warps draw the conclusions side by side.
    if (warp_index == 0) {
      const Key drawn = wants.draw ? draw.of_team(shared_.winners) : kNoKey;
      if (warp::lane() == 0) shared_.drawn = drawn;
    } else if (warp_index < 3 || (warp_index == 3 && wants.leaders)) {
      const Totals bundle = bundle_of_lane(shared_.survey, wants);
      if (warp_index == 3) {
        shared_.leaders.rank(bundle.max);
      } else {
        const Totals totals = add_up(bundle, scale, wants);
        if (warp::lane() == 0 && warp_index == 1) {
          conclude_bound(totals);
        } else if (warp::lane() == 0) {
          conclude_weights(totals);
        }
      }
    }
    __syncthreads();
  }

  __device__ __forceinline__ void conclude_bound(const Totals& totals) const {
    const Settings settings = totals.max == kInfinity ? Settings::greedy() : shared_.asked;
    const float floor = __fsub_ru(totals.max, settings.depth(__fdividef(totals.weight, row_.width())));
    shared_.totals = totals;
    shared_.settings = settings;
    shared_.bound = row_.order().end_at(fmaxf(floor, -kMaxFloat));
  }

  __device__ __forceinline__ void conclude_weights(const Totals& totals) const {
    const Settings& asked = shared_.asked;
    if (!asked.has_top_p()) return;
    const Weights weights(totals.max, asked.scale(), totals.weight, row_.order().token_bits);
    Goal goal = {0, asked.top_p};
    if (asked.weighs_whole_row()) goal.amount = goal.given(weights.of_row(totals.weight));
    shared_.weights = weights;
    shared_.top_p_goal = goal;
  }

  __device__ __forceinline__ Outcome settle() const {
    const float max = shared_.totals.max;
    if (!(max > -kInfinity)) {
#pragma unroll 1
      for (uint32_t i = threadIdx.x; i < problem_.top_count; i += kThreads) top_tokens().write(i, kNoKey);
      return {kNoKey, kNoKey};
    }
    Outcome outcome = {shared_.bound, max < kInfinity ? shared_.drawn : kNoKey, !shared_.settings.needs_search(), 0};
    if (outcome.winner != kNoKey && problem_.top_count == 0) return outcome;

    Aim aim = {outcome.end, 0};
    if (!outcome.is_settled) {
      aim = take_aim(row_, shared_.settings, shared_.totals, shared_.leaders, outcome.end, shared_.histogram, spare());
    } else if (draws() && outcome.winner == kNoKey && holds_few(outcome.end)) {
      aim.reach = outcome.end;
    }
    outcome.end = aim.end;
    const Key top_reach = top_tokens().reach(shared_.leaders);
    for (Key reach = ::max(aim.reach, top_reach); reach > 0; reach = top_reach) {
      const Shortlist<T> list(shared_.shortlist, row_, 0, reach);
      if (list.fits()) {
        if (top_reach > 0 && top_tokens().write_from(list, top_reach, shared_.top_tokens)) {
          outcome.listed = problem_.top_count;
        }
        if (aim.reach > 0 && reach >= aim.reach) settle_in(list, reach, outcome);
      }
      // If the filters' keys were too many, the top tokens get a list of their own.
      if (list.fits() || reach == top_reach) break;
      __syncthreads();
    }
    const bool is_done = outcome.is_settled && (outcome.winner != kNoKey || !draws());
    if (!is_done || outcome.listed < problem_.top_count) settle_in_row(outcome);
    return outcome;
  }

  // Whether some leader is dropped. A 32nd of the row then holds no kept token, so the others probably hold few.
  __device__ __forceinline__ bool holds_few(Key end) const {
    return shared_.leaders.values[Leaders::kCount - 1] < row_.order().floor_of(end);
  }

  // Applies the filters and draws. The list holds all keys below `reach`. If the kept set turns out to go further, the
  // outcome stays as it is.
  __device__ __forceinline__ void settle_in(const Shortlist<T>& list, Key reach, Outcome& outcome) const {
    const Settings& settings = shared_.settings;
    Key end = min(outcome.end, reach);
    bool holds_all = reach >= outcome.end;
    // A long list is not worth sorting for one draw. The best of its keys is kept unless those before it reach the
    // goal, and in that case the winner is among them.
    const bool rejects = draws() && settings.top_k == 0 && settings.has_top_p() && list.size() > kFewKeys;
    uint64_t goal = 0;
    if (rejects) {
      goal = shared_.top_p_goal.amount;
      if (!holds_all || goal == 0) {
        const uint64_t total = list.weigh(shared_.weights, end);
        holds_all |= goal > 0 && total >= goal;
        goal = shared_.top_p_goal.given(total);
      }
    } else if (settings.needs_search()) {
      list.sort();
      if (settings.top_k > 0 && list.size() >= settings.top_k) {
        end = min(end, list[settings.top_k - 1] + 1);
        holds_all = true;
      }
      if (settings.has_top_p() && (holds_all || shared_.top_p_goal.amount > 0)) {
        const Key cut = list.size() <= kFewKeys ? list.cut_few(shared_.weights, end, shared_.top_p_goal)
                                                : list.cut(shared_.weights, end, shared_.top_p_goal);
        if (cut) end = cut, holds_all = true;
      }
    }
    if (!holds_all) return;
    outcome.end = end;
    outcome.is_settled = true;
    if (!draws()) return;
    do {
      end = outcome.winner = list.draw(new_draw(), shared_.winners, end);
    } while (rejects && list.weigh(shared_.weights, end) >= goal);
  }

  // Does what is left in passes over the row. It searches for the top tokens, one shortlist at a time, then for the end
  // of top-k, and then for that of top-p. A draw seldom needs the exact end: after one step of the last search, the
  // winner is nearly always before the range that is left. One loop serves all, so that each pass is compiled once.
  __device__ __forceinline__ void settle_in_row(Outcome& outcome) const {
    enum Question { kTopTokens, kEndOfTopK, kEndOfTopP, kNone };
    const auto question_from = [&](int first) {
      if (outcome.listed < problem_.top_count) return kTopTokens;
      if (!outcome.is_settled && first <= kEndOfTopK && shared_.settings.top_k > 0) return kEndOfTopK;
      return !outcome.is_settled && first <= kEndOfTopP && shared_.settings.has_top_p() ? kEndOfTopP : kNone;
    };
    const auto wanted_top = [&] { return min(problem_.top_count - outcome.listed, Search::kCrowd); };
    __syncthreads();
    if (threadIdx.x == 0) shared_.bound = outcome.end, shared_.drawn = outcome.winner, shared_.unlisted = 0;
    __syncthreads();
    Question question = kTopTokens;
    Search search = {outcome.end, outcome.end};
    while (true) {
      if (search.is_over()) {
        question = question_from(question + 1);
        search = {0, search.end, shared_.top_p_goal.amount, row_.width() > Search::kCrowd};
        if (question == kTopTokens) search.begin = shared_.unlisted, search.end = row_.order().end_at(-kInfinity);
        if (question != kEndOfTopP) search.goal = question == kTopTokens ? wanted_top() : shared_.settings.top_k;
        if (question == kNone) search.begin = search.end;
      }
      const auto weights = [&] {
        return question == kEndOfTopP ? shared_.weights : Weights::counting(shared_.totals.max);
      };
      if (question != kNone && search.is_crowded) {
        search.narrow(row_, weights(), shared_.top_p_goal.share, shared_.histogram, spare());
      } else if (question != kNone) {
        const Key begin = question == kTopTokens ? shared_.unlisted : search.begin;
        const Shortlist<T> list(shared_.shortlist, row_, begin, search.end);
        list.sort();
        if (question == kTopTokens) {
#pragma unroll 1
          for (uint32_t i = threadIdx.x; i < wanted_top(); i += kThreads) {
            top_tokens().write(outcome.listed + i, list[i]);
          }
          if (threadIdx.x == 0) shared_.unlisted = list[wanted_top() - 1] + 1;
          outcome.listed += wanted_top();
          search.end = shared_.bound;
        } else if (const Key cut = list.cut(weights(), search.end, {search.goal, shared_.top_p_goal.share})) {
          search.end = cut;
        }
        search.begin = search.end;
        __syncthreads();
      }
      if (question == kTopTokens || question_from(question + 1) != kNone) continue;
      if (draws() && shared_.drawn >= search.end) draw_from_row(search.end);
      if (search.is_over() || shared_.drawn < search.begin) break;
    }
    outcome.end = search.end;
    outcome.winner = shared_.drawn;
  }

  // The team sets `drawn` to the best key below `end`, which takes a hash of each token but reads only a few.
  __device__ __forceinline__ void draw_from_row(Key end) const {
    Draw<T> draw = new_draw();
    if (threadIdx.x == 0) shared_.winners.reset_bar();
    __syncthreads();
    row_.for_each_tile(row_.order().floor_of(end), [&](uint32_t start, float max, uint32_t, bool) {
      draw.consider_unread(row_, start, max, shared_.winners, end);
    });
    draw.publish_warp(shared_.winners);
    __syncthreads();
    if (warp::index() == 0) draw.publish_block(shared_.winners);
    team::sync();
    if (warp::index() == 0) {
      const Key drawn = draw.of_team(shared_.winners);
      if (warp::lane() == 0) shared_.drawn = drawn;
    }
    __syncthreads();
  }

  const Args& args_;
  const Problem& problem_;
  Shared& shared_;
  Row<T> row_;
};

template <class Config>
__global__ void __launch_bounds__(kThreads, kBlocksPerSm) sample_kernel(const __grid_constant__ Args args) {
  extern __shared__ Shared memory[];
  Shared& shared = team::pinned(memory[0]);
  Sampler<typename Config::Logit>(args, shared, reinterpret_cast<float*>(&shared + 1)).run();
  // A block's shared memory must last until the others have read it.
  if (team::size() > 1) team::sync();
}

template <class Config>
cudaError_t launch_sample(const Args& args, cudaStream_t stream) {
  const uint32_t team_size = args.split.team_size;
  const LaunchConfig config = {.grid = dim3(args.problem.rows * team_size),
                               .block = kThreads,
                               .shared_bytes = sizeof(Shared) + args.split.maxima_bytes(),
                               .stream = stream,
                               .cluster_size = team_size > 1 ? int(team_size) : 0,
                               .dependent_launch = kCanStartEarly<Config>};
  return launch_kernel<sample_kernel<Config>>(config, args);
}

}  // namespace kernel_grid::sampling
