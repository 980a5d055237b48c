#include "kernels/sampling/sample/cpu.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <optional>

#include "kernels/runtime/host/parallel_for.h"
#include "kernels/sampling/sample/cpu_row.h"
#include "kernels/sampling/sample/noise.h"
#include "kernels/sampling/sample/settings.h"

namespace kernel_grid::sampling::cpu {
namespace {

// Reading this many logits takes about as long as waking a thread.
constexpr int64_t kLogitsPerTask = 1 << 16;

// 2^exponent for an exponent of at most 0, to a relative 3e-7, in code that vectorizes. Below 2^-126 it gives 0.
float exp2_of_negative(float exponent) {
  // Floats near this one are the integers, so adding it rounds, and leaves the integer in the low bits.
  constexpr float kRounder = 0x1.8p23f + 127;
  const float bounded = exponent > -127 ? exponent : -127;
  const float rounded = bounded + kRounder;
  const float x = (bounded - (rounded - kRounder)) * std::numbers::ln2_v<float>;
  const float series = 1 + x * (1 + x * (1.f / 2 + x * (1.f / 6 + x * (1.f / 24 + x * (1.f / 120 + x * (1.f / 720))))));
  return series * std::bit_cast<float>(std::bit_cast<uint32_t>(rounded) << 23);
}

// The weight of the keys below `end`.
double weigh(const Row& row, float scale, Key end = end_at(std::numeric_limits<float>::lowest())) {
  // Each lane of a vector keeps a sum of its own.
  std::array<double, kChunkSize> sums = {};
  const float max = row.max();
  const uint32_t end_rank = end >> 32, end_token = token_of(end);
  row.for_each_chunk(logit_of(end - 1), [&](const Chunk& chunk, float) {
    for (uint32_t i = 0; i < kChunkSize; ++i) {
      const bool counts = rank_of(chunk.logits[i]) < end_rank + (chunk.first + i < end_token);
      const float weight = exp2_of_negative((chunk.logits[i] - max) * scale);
      sums[i] += counts ? weight : 0.f;
    }
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

// A filter keeps tokens up to and including the one with which their amounts reach its goal.
struct Goal {
  float scale;    // A token's amount is its weight at this scale. A scale of 0 counts tokens.
  double amount;  // If it is negative, the goal is `share` of all that lies below the end.
  double share = 0;
};

// Returns the end of the kept keys, which is at most `end`. Each pass narrows a range of keys to one bin of a
// histogram, until the range holds few enough to sort.
Key search(const Row& row, Key end, Goal goal) {
  constexpr int kLogBins = 11;
  constexpr size_t kFewKeys = 256;
  const auto amount_of = [max = row.max(), scale = goal.scale](Key key) {
    return scale == 0 ? 1 : exp2_of_negative((logit_of(key) - max) * scale);
  };
  for (Key begin = key_of(row.max(), 0);;) {
    std::array<double, 1 << kLogBins> bins = {};
    std::array<Key, kFewKeys> keys;
    size_t count = 0;
    const int shift = std::max(static_cast<int>(std::bit_width(end - 1 - begin)) - kLogBins, 0);
    row.for_each_batch(begin, end, [&](const Key* batch, uint32_t size) {
      Floats amounts;
      std::transform(batch, batch + size, amounts.begin(), amount_of);
      for (uint32_t i = 0; i < size; ++i) bins[(batch[i] - begin) >> shift] += amounts[i];
      if (count + size <= kFewKeys) std::copy_n(batch, size, keys.begin() + count);
      count += size;
    });
    // The first token weighs 1 and always stays.
    if (goal.amount < 0) goal.amount = std::max(goal.share * std::accumulate(bins.begin(), bins.end(), 0.0), 1.0);

    if (count <= kFewKeys) {
      std::sort(keys.begin(), keys.begin() + count);
      for (size_t i = 0; i < count; ++i) {
        if ((goal.amount -= amount_of(keys[i])) <= 0) return keys[i] + 1;
      }
      return end;
    }
    size_t bin = 0;
    while (bin < bins.size() && bins[bin] < goal.amount) goal.amount -= bins[bin++];
    if (bin == bins.size()) return end;
    begin += Key{bin} << shift;
    end = std::min(end, begin + (Key{1} << shift));
  }
}

Key end_of_first(const Row& row, uint32_t count, Key end) {
  return search(row, std::min(end, end_at(row.floor_of_first(count))), {0, static_cast<double>(count)});
}

// What top-k and min-p keep, less some tokens that top-p is sure to drop, and the goal of top-p if it is on.
struct Candidates {
  Key end;
  std::optional<Goal> top_p;

  Key end_of_kept(const Row& row) const { return top_p ? search(row, end, *top_p) : end; }
};

Candidates candidates_of(const Row& row, const Settings& settings) {
  const double weight = settings.weighs_whole_row() ? weigh(row, settings.scale()) : 0;
  const double exact_floor = static_cast<double>(row.max()) - settings.depth(weight / row.width());
  float floor =
      row.max() == kInfinity ? kInfinity : std::max<double>(exact_floor, std::numeric_limits<float>::lowest());
  if (floor < exact_floor) floor = std::nextafter(floor, kInfinity);

  Key end = end_at(floor);
  if (settings.top_k > 0) end = end_of_first(row, settings.top_k, end);
  if (!settings.has_top_p()) return {end, std::nullopt};
  const double amount = settings.weighs_whole_row() ? std::max(settings.top_p * weight, 1.0) : -1;
  return {end, Goal{settings.scale(), amount, settings.top_p}};
}

Key draw(const Row& row, Key end, float temperature, Noise noise) {
  // Differences from the maximum, so that a row whose maximum is +inf has a score for that token.
  const auto scaled = [&](float logit) { return logit == row.max() ? 0 : (double{logit} - row.max()) / temperature; };
  double best_score = -kInfinity;
  Key best = kNoKey;
  row.for_each_chunk(logit_of(end - 1), [&](const Chunk& chunk, float bound) {
    std::array<uint32_t, kChunkSize> hashes;
    uint32_t least_hash = ~0u;
    for (uint32_t i = 0; i < kChunkSize; ++i) {
      hashes[i] = noise.hash(chunk.first + i);
      least_hash = std::min(least_hash, hashes[i]);
    }
    // The noise is below -log(u), so only a hash under this one can beat the best score.
    const double most_hash = 0x1p32 * std::exp(scaled(bound) - best_score);
    if (least_hash > most_hash) return;
    for (uint32_t i = 0; i < chunk.size; ++i) {
      const Key key = key_of(chunk.logits[i], chunk.first + i);
      if (hashes[i] > most_hash || key >= end) continue;
      const double score = scaled(chunk.logits[i]) - std::log(-std::log1p(-(hashes[i] + 0.5) * 0x1p-32));
      if (score > best_score) best_score = score, best = key;
    }
  });
  return best;
}

// The best candidate is the best kept token if top-p keeps it, and one sum tells that far sooner than a search.
Key draw_kept(const Row& row, const Settings& settings, Noise noise) {
  // The search adds in another order, so it has to decide about a sum that is this close to the goal.
  constexpr double kMargin = 1e-6;
  Candidates candidates = candidates_of(row, settings);
  while (settings.weighs_whole_row() && settings.top_p >= kLeastTopPToReject) {
    const Key winner = draw(row, candidates.end, settings.temperature, noise);
    const double share_of_goal = weigh(row, settings.scale(), winner) / candidates.top_p->amount;
    if (share_of_goal < 1 - kMargin) return winner;
    if (share_of_goal < 1 + kMargin) break;
    candidates.end = winner;
  }
  return draw(row, candidates.end_of_kept(row), settings.temperature, noise);
}

// `winner` is kNoKey for a row that has none.
void write_logprobs(const Problem& problem, int64_t index, const Row& row, Key winner) {
  int64_t* const tokens = problem.top_tokens + index * problem.top_count;
  float* const logprobs = problem.top_logprobs + index * problem.top_count;
  if (winner == kNoKey) {
    problem.logprob[index] = NAN;
    std::fill_n(tokens, problem.top_count, -1);
    std::fill_n(logprobs, problem.top_count, NAN);
    return;
  }
  const double log_weight = row.max() == kInfinity ? NAN : std::log(weigh(row, kLog2E));
  const auto logprob_of = [&](Key key) { return static_cast<float>(double{logit_of(key)} - row.max() - log_weight); };
  problem.logprob[index] = logprob_of(winner);
  if (problem.top_count == 0) return;

  // The keys are sorted where their tokens will stand.
  Key* const keys = reinterpret_cast<Key*>(tokens);
  Key* next = keys;
  row.for_each_batch(0, end_of_first(row, problem.top_count, kNoKey),
                     [&](const Key* batch, uint32_t size) { next = std::copy_n(batch, size, next); });
  std::sort(keys, next);
  for (uint32_t i = 0; i < problem.top_count; ++i) {
    logprobs[i] = logprob_of(keys[i]);
    keys[i] = token_of(keys[i]);
  }
}

// With an `end` of kNoKey, the row is copied as it is.
template <class T>
void write_masked(const Problem& problem, int64_t index, Key end) {
  const T* const source = static_cast<const T*>(problem.logits.data) + index * problem.logits.row_stride;
  T* const target = static_cast<T*>(problem.filtered.data) + index * problem.filtered.row_stride;
  const T dropped = from_float<T>(-kInfinity);
  for (int64_t token = 0, width = problem.width; token < width; ++token) {
    const T logit = source[token];
    target[token] = key_of(to_float(logit), token) < end ? logit : dropped;
  }
}

void run_rows(const Problem& problem, DType dtype, int64_t first, int64_t last) {
  for (int64_t index = first; index < last; ++index) {
    const Row row(problem, dtype, index);
    const auto value_of = [&](Parameter parameter) { return problem.parameters[parameter][index]; };
    const Settings settings = row.max() == kInfinity ? Settings::greedy() : Settings::of(problem, value_of);
    if (!problem.tokens) {
      const Key end = row.is_valid() ? candidates_of(row, settings).end_of_kept(row) : kNoKey;
      AnyFloats{nullptr, dtype}.visit([&]<class T>(T*) { write_masked<T>(problem, index, end); });
      continue;
    }
    const Noise noise(value_of(kSeed), value_of(kPosition));
    const Key winner = row.is_valid() ? draw_kept(row, settings, noise) : kNoKey;
    problem.tokens[index] = row.is_valid() ? int64_t{token_of(winner)} : -1;
    if (problem.logprob) write_logprobs(problem, index, row, winner);
  }
}

#ifdef __x86_64__
// The same code and the same roundings, with everything that it calls, in vectors twice as wide.
[[gnu::target("avx2"), gnu::flatten]] void run_rows_avx2(const Problem& problem, DType dtype, int64_t first,
                                                         int64_t last) {
  run_rows(problem, dtype, first, last);
}
#endif

}  // namespace

void run(const Problem& problem, DType dtype, int max_threads) {
  auto* rows = run_rows;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) rows = run_rows_avx2;
#endif
  const auto body = [&](int64_t first, int64_t last) { rows(problem, dtype, first, last); };
  parallel_for(problem.rows, ceil_div(kLogitsPerTask, problem.width), body, max_threads);
}

}  // namespace kernel_grid::sampling::cpu
