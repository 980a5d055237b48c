// A row of logits as the CPU reads it: in chunks of floats, whose loops the compiler vectorizes.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <limits>

#include "kernels/runtime/device/any_type.h"
#include "kernels/sampling/sample/args.h"

namespace kernel_grid::sampling::cpu {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Flips the bits of a float so that they fall as it rises, and back again.
inline uint32_t flip(uint32_t bits) { return bits ^ (~(static_cast<int32_t>(bits) >> 31) & 0x7FFFFFFF); }

// Adding zero turns -0 into +0.
inline uint32_t rank_of(float logit) { return flip(std::bit_cast<uint32_t>(logit + 0.0f)); }

// A logit's rank, followed by its token. Keys rise along the order of the row, so every filter keeps the keys below
// some end.
using Key = uint64_t;
inline constexpr Key kNoKey = ~Key{0};

inline Key key_of(float logit, uint32_t token) { return Key{rank_of(logit)} << 32 | token; }
inline uint32_t token_of(Key key) { return static_cast<uint32_t>(key); }
inline float logit_of(Key key) { return std::bit_cast<float>(flip(key >> 32)); }

// The end of the keys whose logit is at least `floor`.
inline Key end_at(float floor) { return (Key{rank_of(floor)} + 1) << 32; }

inline constexpr uint32_t kChunkSize = 64;
using Floats = std::array<float, kChunkSize>;

struct Chunk {
  uint32_t first;
  uint32_t size;
  Floats logits;  // Those from `size` on are -inf.
};

class Row {
 public:
  // Reads the row once, to note the maximum of each of its sections.
  Row(const Problem& problem, DType dtype, int64_t index)
      : logits_{problem.logits.data, dtype},
        offset_(index * problem.logits.row_stride),
        width_(problem.width),
        section_size_(round_up(ceil_div(width_, kMaxSections), kChunkSize)),
        sections_(ceil_div(width_, section_size_)) {
    uint32_t greatest_magnitude = 0;
    for (uint32_t section = 0; section < sections_; ++section) {
      uint32_t best_rank = rank_of(-kInfinity);
      for_each_chunk_of(section, [&](const Chunk& chunk) {
        for (const float logit : chunk.logits) {
          best_rank = std::min(best_rank, rank_of(logit));
          greatest_magnitude = std::max(greatest_magnitude, std::bit_cast<uint32_t>(logit) & 0x7FFFFFFF);
        }
      });
      maxima_[section] = std::bit_cast<float>(flip(best_rank));
      max_ = std::max(max_, maxima_[section]);
    }
    has_nan_ = greatest_magnitude > std::bit_cast<uint32_t>(kInfinity);
  }

  uint32_t width() const { return width_; }
  float max() const { return max_; }
  bool is_valid() const { return !has_nan_ && max_ > -kInfinity; }

  // A logit that at least `count` tokens reach.
  float floor_of_first(uint32_t count) const {
    if (count > sections_) return -kInfinity;
    std::array<float, kMaxSections> ordered;
    const auto end = std::copy_n(maxima_.begin(), sections_, ordered.begin());
    std::nth_element(ordered.begin(), ordered.begin() + count - 1, end, std::greater());
    return ordered[count - 1];
  }

  // Calls visit(chunk, bound) for the chunks that may hold a logit of at least `floor`. None of them is above `bound`.
  template <class Visit>
  void for_each_chunk(float floor, Visit visit) const {
    for (uint32_t section = 0; section < sections_; ++section) {
      if (maxima_[section] < floor) continue;
      for_each_chunk_of(section, [&](const Chunk& chunk) { visit(chunk, maxima_[section]); });
    }
  }

  // Calls visit(keys, count) for the keys in [begin, end), with those of one chunk at a time.
  template <class Visit>
  void for_each_batch(Key begin, Key end, Visit visit) const {
    const uint32_t first_rank = begin >> 32, more_ranks = ((end - 1) >> 32) - first_rank;
    for_each_chunk(logit_of(end - 1), [&](const Chunk& chunk, float) {
      std::array<uint32_t, kChunkSize> ranks;
      uint32_t nearest = ~0u;
      for (uint32_t i = 0; i < kChunkSize; ++i) {
        ranks[i] = rank_of(chunk.logits[i]);
        nearest = std::min(nearest, ranks[i] - first_rank);
      }
      if (nearest > more_ranks) return;
      // Every key is stored, but only one in range is counted, which needs no branch.
      std::array<Key, kChunkSize> keys;
      uint32_t count = 0;
      for (uint32_t i = 0; i < chunk.size; ++i) {
        const Key key = Key{ranks[i]} << 32 | (chunk.first + i);
        keys[count] = key;
        count += key - begin < end - begin;
      }
      visit(keys.data(), count);
    });
  }

 private:
  // With this many, a section of the largest vocabularies is still one chunk.
  static constexpr uint32_t kMaxSections = 4096;

  template <class Visit>
  void for_each_chunk_of(uint32_t section, Visit visit) const {
    const uint32_t end = std::min((section + 1) * section_size_, width_);
    Chunk chunk;
    for (chunk.first = section * section_size_; chunk.first < end; chunk.first += kChunkSize) {
      chunk.size = std::min(end - chunk.first, kChunkSize);
      logits_.visit([&](const auto* data) {
        data += offset_ + chunk.first;
        if (chunk.size == kChunkSize) {
          for (uint32_t i = 0; i < kChunkSize; ++i) chunk.logits[i] = to_float(data[i]);
        } else {
          chunk.logits.fill(-kInfinity);
#pragma GCC unroll 1
          for (uint32_t i = 0; i < chunk.size; ++i) chunk.logits[i] = to_float(data[i]);
        }
      });
      visit(chunk);
    }
  }

  AnyFloats logits_;
  int64_t offset_;
  uint32_t width_;
  uint32_t section_size_;
  uint32_t sections_;
  float max_ = -kInfinity;
  bool has_nan_;
  std::array<float, kMaxSections> maxima_;
};

}  // namespace kernel_grid::sampling::cpu
