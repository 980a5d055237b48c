// Exact selection from one row.
//
// Values become signed integer keys. A quick pass over the start of the row gives a first threshold. Then the row is
// read in blocks, and a block with no key above the threshold is skipped after a vectorized test. Other keys join a
// buffer. When that fills, bisection finds its k-th key, which becomes the threshold, and the losers are dropped. The
// buffer stays in column order throughout, so among equal keys the lowest columns are kept.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>

namespace kernel_grid::topk::cpu {

// `Key` is the signed integer as wide as the value, and `kInfinity` the bits of +inf.
template <typename Key, Key kInfinity>
class Selector {
 public:
  using Bits = Key;
  static constexpr Key kNanKey = std::numeric_limits<Key>::max();

  Selector(int64_t k, int64_t width)
      : k_(k),
        capacity_(std::min(width, std::max<int64_t>(2 * k, 128))),
        keys_(new Key[capacity_ + kBlock]),
        columns_(new int32_t[capacity_ + kBlock]) {}

  // Chooses the largest min(k, end - begin) elements of row[begin, end).
  void select(const Bits* row, int64_t begin, int64_t end) {
    threshold_ = first_threshold(row + begin, end - begin);
    size_ = 0;
    int64_t column = begin;
    for (; column + kBlock <= end; column += kBlock) {
      if (any_candidate(row + column)) take(row, column, kBlock);
    }
    take(row, column, static_cast<int>(end - column));
    if (size_ > k_) keep_best();
  }

  // The chosen elements, by rising column.
  int64_t size() const { return size_; }
  const Key* keys() const { return keys_.get(); }
  const int32_t* columns() const { return columns_.get(); }

  // NaN has the highest key, so if the window holds one, one was chosen.
  bool saw_nan() const { return count_above(kNanKey - 1) > 0; }

 private:
  static constexpr int kBlock = 32;
  static constexpr Key kLeast = std::numeric_limits<Key>::min();  // below the key of -inf

  // At least k of the keys reach `key`, and `above` of them, at most k, exceed it.
  struct Cut {
    Key key;
    int64_t above;
  };

  // Orders as the values do, with -0 equal to +0 and every NaN on top.
  static Key key_of(Bits bits) {
    const Key magnitude = bits & std::numeric_limits<Key>::max();
    const Key sign = bits < 0 ? -1 : 0;
    return magnitude > kInfinity ? kNanKey : static_cast<Key>((magnitude ^ sign) - sign);
  }

  // One that at least k elements exceed: the k-th of the maxima of 2k or more disjoint sets, less one.
  Key first_threshold(const Bits* window, int64_t length) {
    const int64_t sets = (2 * k_ + kBlock - 1) / kBlock * kBlock, depth = std::min<int64_t>(length / sets, 32);
    if (depth < 4) return kLeast;
    for (size_ = 0; size_ < sets; size_ += kBlock) {
      Key maxima[kBlock];
      std::fill_n(maxima, kBlock, kLeast);
      for (int64_t step = 0; step < depth; ++step, window += kBlock) {
#pragma GCC unroll 1
        for (int i = 0; i < kBlock; ++i) maxima[i] = std::max(maxima[i], key_of(window[i]));
      }
      std::copy_n(maxima, kBlock, &keys_[size_]);
    }
    return find_cut().key - 1;
  }

  bool any_candidate(const Bits* block) const {
    Key found = 0;
    // Once unrolled, the loop is no longer vectorized.
#pragma GCC unroll 1
    for (int i = 0; i < kBlock; ++i) found |= key_of(block[i]) > threshold_ ? -1 : 0;
    return found != 0;
  }

  void take(const Bits* row, int64_t first, int count) {
    Key keys[kBlock];
    for (int i = 0; i < count; ++i) keys[i] = key_of(row[first + i]);
    // Stores every element and advances only past candidates, as a branch here could not be predicted.
    const Key threshold = threshold_;
    int64_t size = size_;
    for (int i = 0; i < count; ++i) {
      keys_[size] = keys[i];
      columns_[size] = static_cast<int32_t>(first + i);
      size += keys[i] > threshold;
    }
    size_ = size;
    if (size_ > capacity_) keep_best();
  }

  int64_t count_above(Key bound) const {
    // Counters as narrow as the keys fill a vector register, so they are summed before they can overflow.
    constexpr int64_t kRun = 1 << 14;
    int64_t total = 0;
    for (int64_t first = 0; first < size_; first += kRun) {
      Key count = 0;
      for (int64_t i = first; i < std::min(size_, first + kRun); ++i) count += keys_[i] > bound;
      total += count;
    }
    return total;
  }

  // Needs more than k keys.
  Cut find_cut() const {
    Key least = kNanKey, greatest = kLeast;
    for (int64_t i = 0; i < size_; ++i) {
      least = std::min(least, keys_[i]);
      greatest = std::max(greatest, keys_[i]);
    }
    if (k_ == 1) return {greatest, 0};
    // More than k keys exceed `low`, and `above`, at most k, exceed `high`.
    int64_t low = least - 1, high = greatest, above = 0;
    while (high - low > 1 && above < k_) {
      const int64_t middle = low + (high - low) / 2;
      if (const int64_t count = count_above(static_cast<Key>(middle)); count > k_) {
        low = middle;
      } else {
        high = middle;
        above = count;
      }
    }
    return {static_cast<Key>(high), above};
  }

  // Leaves k keys.
  void keep_best() {
    const auto [high, above] = find_cut();
    int64_t ties = k_ - above, size = 0;
    for (int64_t i = 0; i < size_; ++i) {
      const Key key = keys_[i];
      const bool tie_wins = (key == high) & (ties > 0);
      keys_[size] = key;
      columns_[size] = columns_[i];
      size += (key > high) | tie_wins;
      ties -= tie_wins;
    }
    size_ = size;
    threshold_ = high;  // later columns lose ties
  }

  const int64_t k_;
  const int64_t capacity_;
  const std::unique_ptr<Key[]> keys_;
  const std::unique_ptr<int32_t[]> columns_;
  int64_t size_ = 0;
  Key threshold_ = 0;
};

using BFloat16Selector = Selector<int16_t, 0x7F80>;
using Float16Selector = Selector<int16_t, 0x7C00>;
using Float32Selector = Selector<int32_t, 0x7F800000>;

}  // namespace kernel_grid::topk::cpu
