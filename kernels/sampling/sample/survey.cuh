// The first pass, and for a peaked row the only full one. It finds the maximum and the sums of weights, notes each
// thread's maxima for later passes to skip by, and may already draw a token.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/sampling/sample/conclusions.cuh"
#include "kernels/sampling/sample/parameters.cuh"
#include "kernels/sampling/sample/task.cuh"

namespace kernel_grid::sampling {
namespace survey_detail {

// Does all that needs no global memory, and so may overlap with the kernel before this one.
template <class T>
__device__ __forceinline__ void prepare(const Task<T>& task) {
  const Row<T>& row = task.row;
  uint32_t tile = row.first_tile();
#pragma unroll 1
  do {
    row.prefetch(tile);
  } while (task.args.split.prefetches_all && (tile = row.tile_after(tile)) < row.width());
  Shared& shared = task.shared;
  shared.histogram.clear();
  shared.shortlist.clear();
  task.best_strips().open();
  task.post.open();
}

// Every warp waits for this before it starts on its logits, so it has no branch, and does not bring the parameters into
// range first as Settings does. Each comparison is such that NaN means the default.
template <class T>
__device__ __forceinline__ Wants wants_of(const Task<T>& task, const Parameters& parameters) {
  const Problem& problem = task.args.problem;
  const float top_p = parameters.real(kTopP);
  const bool is_greedy = parameters.real(kTemperature) < kMinTemperature;
  const bool has_top_k = parameters.integer(kTopK) - 1 < problem.width - 1;
  const bool has_min_p = parameters.real(kMinP) > 0;
  const bool has_other_filter = is_greedy | has_top_k | has_min_p;
  const bool always_weighs = problem.joint | (problem.width > Weights::kMaxUnweighedWidth);
  const uint32_t k = parameters.integer(kTopK);
  const bool sorts_top_tokens = kShortlistYieldsTopTokens & has_top_k & !is_greedy & !has_min_p &
                                (k >= task.duty().least_k_with_top_tokens) & (k <= kThreads);
  return {.weight = bool((top_p < 1) & (!has_other_filter | (always_weighs & !is_greedy)) & !task.is_second_team()),
          .raw_weight = problem.logprob != nullptr,
          .draw = bool(task.draws() & !has_other_filter & !(top_p < kLeastTopPToReject)),
          .best_strips = bool(task.may_list_best_strips() & !sorts_top_tokens)};
}

template <class T>
__device__ __forceinline__ float weigh(const Group<T>& group, float max, float scale) {
  float even = 0, odd = 0;
#pragma unroll
  for (int i = 0; i < Group<T>::kSize; i += 2) {
    even += weight_of(group.logit(i), max, scale);
    odd += weight_of(group.logit(i + 1), max, scale);
  }
  return even + odd;
}

// Reads this warp's strips, and notes their maxima, totals and bounds. `group` is its first if that tile is plain.
template <class T>
__device__ __forceinline__ void read_strips(const Task<T>& task, Group<T> group, float scale, Wants wants,
                                            const Draw<T>& draw) {
  const Row<T>& row = task.row;
  Totals lane = {-kInfinity, 0, 0};
  float bound = -kInfinity;
  uint32_t slot = 0, best_ticket = Bounds::kNoTicket, second_ticket = Bounds::kNoTicket;
#pragma unroll 1
  for (uint32_t tile = row.first_tile(); tile < row.width();) {
    if (!row.is_plain(tile)) group = row.template load_irregular<true>(tile);
    // The hashes come first, since most of their work needs no logit, and so hides the wait for the loads.
    if (wants.draw) bound = fmaxf(bound, draw.bound_of(group));
    const float old_max = lane.max;
    lane.max = select::ptx::max_or_nan(old_max, group.max());
    const auto with_group = [&, base = finite_max(lane.max)](float sum, float scale) {
      return fmaf(sum, weight_of(old_max, base, scale), weigh(group, base, scale));
    };
    if (wants.weight) lane.weight = with_group(lane.weight, scale);
    if (wants.raw_weight) lane.raw_weight = with_group(lane.raw_weight, kLog2E);

    const bool ends_strip = row.ends_strip(tile);
    tile = row.tile_after(tile);
    if (row.is_plain(tile)) {
      group = row.load_plain(tile);
    } else {
      row.prefetch(tile);
    }
    if (!ends_strip) continue;
    row.slot_max(slot) = lane.max;
    if (wants.draw) {
      const uint32_t ticket = task.shared.shortlist.bounds.note(slot, bound);
      second_ticket = min(second_ticket, max(best_ticket, ticket));
      best_ticket = min(best_ticket, ticket);
    }
    if (wants.best_strips) task.best_strips().announce(row.strip_in(slot), warp_max(lane.max));
    const Totals strip = add_up(lane, scale, wants);
    if (warp::lane() == 0) task.shared.strips[slot * kWarps + threadIdx.x / warp::kLanes] = strip;
    lane = {-kInfinity, 0, 0};
    bound = -kInfinity;
    ++slot;
  }
  if (!wants.draw) return;
  const uint32_t best = __reduce_min_sync(warp::kAllLanes, best_ticket);
  const uint32_t second = __reduce_min_sync(warp::kAllLanes, best_ticket == best ? second_ticket : best_ticket);
  if (warp::lane() < 2) {
    task.shared.winners.best_tickets[warp::lane() * kWarps + threadIdx.x / warp::kLanes] = warp::lane() ? second : best;
  }
}

}  // namespace survey_detail

// Leaves its findings in shared memory, and ends with a barrier.
template <class T>
__device__ __forceinline__ void survey(Task<T>& task) {
  using namespace survey_detail;
  const Row<T>& row = task.row;
  Shared& shared = task.shared;

  Parameters parameters(task.args.problem);
  prepare(task);
  wait_and_admit_next_kernel();
  parameters.load();
  Group<T> first_group = {};
  if (row.is_plain(row.first_tile())) first_group = row.load_plain(row.first_tile());
  __syncwarp();
  const Noise noise(parameters.integer(kSeed), parameters.integer(kPosition));
  const float scale = Settings::scale_of(Settings::temperature_of(parameters.real(kTemperature)));
  const Wants wants = wants_of(task, parameters);
  if (threadIdx.x < kParameters) shared.parameters[threadIdx.x] = parameters.own();
  if (threadIdx.x == 0) shared.noise = noise;
  __syncwarp();
  Draw<T> draw(row.order(), noise, scale);
  read_strips(task, first_group, scale, wants, draw);
  __syncthreads();

  // From here on, the last warps each have a job of their own, which they do side by side.
  enum Job { kSearchBlock, kChooseStrips, kConcludeDraw, kConcludeBound, kConcludeWeights, kConcludeLeaders, kJobs };
  const int job = kWarps - 1 - warp::index();
  task.post.expect(kBundles + (wants.draw ? team::size() : 0));
  send_bundles(shared.strips, row.strips(), scale, wants, task.post);
  Settings asked = Settings::unfiltered();
  if (job == kSearchBlock) {
    if (wants.draw) {
      const Winner winner = draw.search_block(row, shared.shortlist.bounds, shared.winners);
      task.post.send_to_all(kFirstWinnerLetter + team::member(), winner);
    }
  } else if (job == kChooseStrips) {
    if (wants.best_strips) task.best_strips().choose(task.top_count());
  } else if (job < kJobs && !task.is_second_team()) {
    asked = Settings::of(task.args.problem, [&](Parameter which) { return shared.parameters[which]; });
  }
  // The first warps list the keys of the best strips while the letters are under way.
  if (wants.best_strips) {
    __syncthreads();
    task.best_strips().list();
  }
  const Tray tray = task.post.receive();

  if (job == kConcludeLeaders) {
    conclude_leaders(task, asked, tray);
  } else if (job >= kConcludeDraw && job < kJobs) {
    const Totals totals = add_up(bundle_of_lane(tray), scale, wants);
    if (job == kConcludeDraw) {
      const Key drawn = wants.draw ? draw.of_team(tray, kFirstWinnerLetter) : kNoKey;
      if (warp::lane() == 0) conclude_draw(task, asked, totals, drawn, wants);
    } else if (warp::lane() == 0 && job == kConcludeBound) {
      conclude_bound(task, asked, totals);
    } else if (warp::lane() == 0) {
      conclude_weights(task, asked, totals);
    }
  }
  __syncthreads();
}

}  // namespace kernel_grid::sampling
