#pragma once

#include <cutlass/numeric_conversion.h>

#include <cute/arch/copy_sm90.hpp>

#include "kernels/grouped_gemm/gmm/hopper/storage.cuh"

namespace kernel_grid::grouped_gemm::hopper {

// Holds one warpgroup's finished half tile in registers, rounded to 16 bits, and writes it out one
// 64 x 64 box at a time while the tensor cores work on the next tile.
template <class Config>
class Writer {
  using Element = typename Config::Element;
  static constexpr int kBoxWords = kBox * kBox / 2 / kWarpgroupThreads;
  static constexpr int kWords = Config::tile_n / kBox * kBoxWords;
  static constexpr int kRowVectors = kBox * sizeof(Element) / sizeof(uint4);
  static_assert(Config::tile_n % kBox == 0, "the widest tile must be a whole number of boxes");

 public:
  __device__ Writer(const TensorMaps& maps, const Matrices& matrices, Storage<Config>& storage, int consumer)
      : maps_(maps), matrices_(matrices), storage_(storage), consumer_(consumer) {}

  __device__ bool busy() const { return remaining_ > 0; }

  // Must not be busy.
  template <int Values>
  __device__ void take(const Tile& tile, const float (&sums)[Values]) {
#pragma unroll
    for (int i = 0; i < Values / 2; ++i) {
      const cutlass::Array<float, 2> pair = {sums[2 * i], sums[2 * i + 1]};
      const auto rounded = cutlass::NumericArrayConverter<Element, float, 2>::convert(pair);
      words_[i] = reinterpret_cast<const uint32_t&>(rounded);
    }
    group_ = tile.group;
    m_ = tile.m + consumer_ * kBox;
    n_ = tile.n;
    remaining_ = tile.extent;
  }

  __device__ void write_box() {
    auto* box = reinterpret_cast<uint4*>(storage_.output[consumer_][buffer_]);
    // The store that last read this buffer is the one before the latest.
    if (thread() == 0) cute::tma_store_wait<1>();
    sync();
    stage_box(box);
    cute::tma_store_fence();
    sync();

    if constexpr (kRaggedK<Config>) {
      if (thread() == 0) cute::SM90_TMA_STORE_3D::copy(&maps_.output, box, n_, m_, group_);
    } else if (remaining_ >= kBox) {
      if (thread() == 0) cute::SM90_TMA_STORE_3D::copy(&maps_.output, box, m_, n_, 0);
    } else {
      store_first_rows(box);
    }
    if (thread() == 0) cute::tma_store_arrive();

    // Registers cannot be indexed at run time, so the next box moves to the front.
#pragma unroll
    for (int i = kBoxWords; i < kWords; ++i) words_[i - kBoxWords] = words_[i];
    buffer_ ^= 1;
    n_ += kBox;
    remaining_ -= kBox;
  }

  __device__ void finish() {
    while (busy()) write_box();
    if (thread() == 0) cute::tma_store_wait<0>();
  }

 private:
  __device__ static int thread() { return threadIdx.x % kWarpgroupThreads; }
  __device__ void sync() const { cutlass::arch::NamedBarrier::sync(kWarpgroupThreads, consumer_); }

  // The 128-byte swizzle.
  __device__ static uint4& vector_at(uint4* box, int row, int vector) {
    return box[row * kRowVectors + (vector ^ (row % 8))];
  }

  // A word is a thread's share of an 8 x 8 matrix, and stmatrix stores four of them, two along m by
  // two along n. Where n runs along tokens it transposes them, so that a token is a row.
  __device__ void stage_box(uint4* box) const {
    const int lane = thread() % 32;
    const int m_matrix = thread() / 32 * 2 + lane / 8 % 2;
#pragma unroll
    for (int i = 0; i < kBoxWords / 4; ++i) {
      const int n_matrix = 2 * i + lane / 16;
      uint4& row = kRaggedK<Config> ? vector_at(box, m_matrix * 8 + lane % 8, n_matrix)
                                    : vector_at(box, n_matrix * 8 + lane % 8, m_matrix);
      using Store = std::conditional_t<kRaggedK<Config>, cute::SM90_U32x4_STSM_N, cute::SM90_U16x8_STSM_T>;
      Store::copy(words_[4 * i], words_[4 * i + 1], words_[4 * i + 2], words_[4 * i + 3],
                  reinterpret_cast<cute::uint128_t&>(row));
    }
  }

  // The later rows of this box belong to another tile, so TMA cannot store it.
  __device__ void store_first_rows(uint4* box) const {
    const int vector = thread() % kRowVectors;
    const int column = m_ + vector * 8;
    if (column >= matrices_.c_columns) return;
#pragma unroll 1
    for (int row = thread() / kRowVectors; row < remaining_; row += kWarpgroupThreads / kRowVectors) {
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
