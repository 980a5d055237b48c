#pragma once

#include "kernels/grouped_gemm/gmm/hopper/storage.cuh"
#include "kernels/runtime/device/packet.cuh"
#include "kernels/runtime/device/warp.cuh"
#include "kernels/shared/sm90/copy.cuh"
#include "kernels/shared/sm90/swiglu.cuh"
#include "kernels/shared/sm90/wgmma.cuh"

namespace kernel_grid::grouped_gemm::hopper {

// Holds one warpgroup's finished half tile in registers, rounded to 16 bits, and writes it out one
// 64 x 64 box at a time while the tensor cores work on the next tile. SwiGLU leaves half as many
// results along m, which fill the left half of each box.
template <class Config>
class Writer {
  using Element = typename Config::Element;
  static constexpr int kResultsAlongM = kSwiglu<Config> ? kBox / 2 : kBox;
  static constexpr int kBoxWords = kResultsAlongM * kBox / 2 / kWarpgroupThreads;
  static constexpr int kWords = Config::tile_n / kBox * kBoxWords;
  static constexpr int kRowVectors = kResultsAlongM * sizeof(Element) / sizeof(uint4);
  static_assert(Config::tile_n % kBox == 0, "the widest tile must be a whole number of boxes");

 public:
  __device__ Writer(const TensorMaps& maps, const Matrices& matrices, Storage<Config>& storage, int consumer)
      : maps_(maps), matrices_(matrices), storage_(storage), consumer_(consumer) {}

  __device__ bool busy() const { return remaining_ > 0; }

  // Must not be busy.
  template <int Values>
  __device__ void take(const Tile& tile, const float (&sums)[Values]) {
    if constexpr (kSwiglu<Config>) {
#pragma unroll
      for (int i = 0; i < Values; i += 4) {
        words_[i / 4] =
            round_pair<Element>(sm90::quick_swiglu(sums[i], sums[i + 2]), sm90::quick_swiglu(sums[i + 1], sums[i + 3]));
      }
    } else {
#pragma unroll
      for (int i = 0; i < Values; i += 2) words_[i / 2] = round_pair<Element>(sums[i], sums[i + 1]);
    }
    group_ = tile.group;
    m_ = (tile.m + consumer_ * kBox) / (kBox / kResultsAlongM);
    n_ = tile.n;
    remaining_ = tile.extent;
  }

  // Adds the sums to a float32 c. The additions are atomic only so that nothing waits for c: each element gets one.
  template <int Values>
  __device__ void accumulate(const Tile& tile, const float (&sums)[Values]) const {
    const int m = tile.m + consumer_ * kBox + thread() / warp::kLanes * sm90::kWarpRows + warp::lane() / 4;
    const int64_t columns = matrices_.c_columns;
    float* upper = static_cast<float*>(matrices_.c) + (int64_t{tile.group} * matrices_.a_columns + m) * columns +
                   tile.n + warp::lane() % 4 * 2;
#pragma unroll
    for (int i = 0; i < Values; i += 2) {
      const int row = i / 2 % 2 * 8, column = i / 4 * 8;
      if (m + row < matrices_.a_columns && column < tile.extent) {
        atomicAdd(reinterpret_cast<float2*>(upper + row * columns + column), float2{sums[i], sums[i + 1]});
      }
    }
  }

  __device__ void write_box() {
    auto* box = reinterpret_cast<uint4*>(storage_.output[consumer_][buffer_]);
    // The store that last read this buffer is the one before the latest.
    if (thread() == 0) sm90::wait_for_stores<1>();
    sync();
    stage_box(box);
    sm90::fence_before_store();
    sync();

    if constexpr (kRaggedK<Config>) {
      if (thread() == 0) sm90::store_box(maps_.output, {n_, m_, group_}, box);
    } else if (!kSwiglu<Config> && remaining_ >= kBox) {
      if (thread() == 0) sm90::store_box(maps_.output, {m_, n_, 0}, box);
    } else {
      store_first_rows(box);
    }
    if (thread() == 0) sm90::commit_stores();

    // Registers cannot be indexed at run time, so the next box moves to the front.
#pragma unroll
    for (int i = kBoxWords; i < kWords; ++i) words_[i - kBoxWords] = words_[i];
    buffer_ ^= 1;
    n_ += kBox;
    remaining_ -= kBox;
  }

  __device__ void finish() {
    while (busy()) write_box();
    if (thread() == 0) sm90::wait_for_stores<0>();
  }

 private:
  __device__ static int thread() { return threadIdx.x % kWarpgroupThreads; }
  __device__ void sync() const { sm90::sync_warpgroup(1 + consumer_); }

  __device__ static uint4& vector_at(uint4* box, int row, int vector) {
    return box[sm90::swizzled(row, vector) / sizeof(uint4)];
  }

  // A word is a thread's share of an 8 x 8 matrix, and stmatrix stores four of them, two along m by
  // two along n. Where n runs along tokens it transposes them, so that a token is a row.
  // After SwiGLU a warp has one matrix along m, so all four lie along n.
  __device__ void stage_box(uint4* box) const {
    const int lane = thread() % 32;
    const int m_matrix = kSwiglu<Config> ? thread() / 32 : thread() / 32 * 2 + lane / 8 % 2;
#pragma unroll
    for (int i = 0; i < kBoxWords / 4; ++i) {
      const int n_matrix = kSwiglu<Config> ? 4 * i + lane / 8 : 2 * i + lane / 16;
      uint4& row = kRaggedK<Config> ? vector_at(box, m_matrix * 8 + lane % 8, n_matrix)
                                    : vector_at(box, n_matrix * 8 + lane % 8, m_matrix);
      sm90::store_matrices<!kRaggedK<Config>>(&row, words_[4 * i], words_[4 * i + 1], words_[4 * i + 2],
                                              words_[4 * i + 3]);
    }
  }

  // TMA cannot store a box whose later rows, or whose right half, belong to another tile.
  __device__ void store_first_rows(uint4* box) const {
    const int vector = thread() % kRowVectors;
    const int column = m_ + vector * 8;
    if (column >= matrices_.c_columns) return;
#pragma unroll 1
    for (int row = thread() / kRowVectors; row < min(remaining_, kBox); row += kWarpgroupThreads / kRowVectors) {
      const int64_t offset = int64_t{n_ + row} * matrices_.c_columns + column;
      *reinterpret_cast<uint4*>(static_cast<Element*>(matrices_.c) + offset) = vector_at(box, row, vector);
    }
  }

  const TensorMaps& maps_;
  const Matrices& matrices_;
  Storage<Config>& storage_;
  const int consumer_;
  uint32_t words_[kWords] = {};
  int group_ = 0;
  int m_ = 0;
  int n_ = 0;
  int remaining_ = 0;  // along n
  int buffer_ = 0;
};

}  // namespace kernel_grid::grouped_gemm::hopper
