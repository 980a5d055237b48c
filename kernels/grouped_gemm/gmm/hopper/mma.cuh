#pragma once

// Every width of wgmma, not only the common ones. This must precede all CuTe's MMA headers.
#define CUTE_SM90_EXTENDED_MMA_SHAPES_ENABLED
#include <cute/arch/mma_sm90.hpp>
#include <utility>

#include "kernels/grouped_gemm/gmm/hopper/storage.cuh"

namespace kernel_grid::grouped_gemm::hopper {

using cute::SM90::GMMA::Major;

constexpr int kMmaK = 16;
constexpr int kSteps = kTileK / kMmaK;

// An operand in shared memory, as TMA leaves it: rows of 128 swizzled bytes, in groups of eight.
// A row runs along k (Major::K), or along m or n, with a new box after every 64 (Major::MN).
template <Major Order>
class Operand {
  static constexpr int kRowBytes = kBox * sizeof(uint16_t);
  static constexpr int kUnit = 16;  // descriptors count in units of 16 bytes

 public:
  __device__ explicit Operand(const void* data) {
    first_.bitfield.layout_type_ = static_cast<uint8_t>(cute::SM90::GMMA::LayoutType::B128);
    first_.bitfield.stride_byte_offset_ = 8 * kRowBytes / kUnit;
    first_.bitfield.leading_byte_offset_ = Order == Major::K ? 1 : kTileK * kRowBytes / kUnit;
    first_.bitfield.start_address_ = cute::cast_smem_ptr_to_uint(data) / kUnit;
  }

  // The descriptor of the `step`-th 16 along k.
  __device__ uint64_t at(int step) const {
    cute::GmmaDescriptor descriptor = first_;
    descriptor.reg32_[0] += step * kMmaK * (Order == Major::K ? sizeof(uint16_t) : kRowBytes) / kUnit;
    return descriptor;
  }

 private:
  cute::GmmaDescriptor first_;
};

// One warpgroup's 64 x Width float32 sums.
template <class Config, int Width>
struct Accumulator {
  using Element = typename Config::Element;
  static constexpr Major kOrderM = Config::transpose == Transpose::kB ? Major::K : Major::MN;
  static constexpr Major kOrderN = kRaggedK<Config> ? Major::MN : Major::K;
  using Shape = cute::Shape<cute::Int<kBox>, cute::Int<Width>, cute::Int<kMmaK>>;
  using Mma = decltype(cute::SM90::GMMA::ss_op_selector<Element, Element, float, Shape, kOrderM, kOrderN>());
  static_assert(sizeof(typename Mma::CRegisters) == Width / 2 * sizeof(float), "no wgmma has this width");

  float sums[Width / 2] = {};

  // Starts adding one block of the product. Only a ragged k has steps to skip.
  __device__ void start(const Element* m_operand, const Element* n_operand, int first_step) {
    const Operand<kOrderM> m(m_operand);
    const Operand<kOrderN> n(n_operand);
    if constexpr (kRaggedK<Config>) {
      // ptxas allows no branch inside a batch, so each step is one.
#pragma unroll 1
      for (int step = first_step; step < kSteps; ++step) {
        cute::warpgroup_arrive();
        issue(m.at(step), n.at(step), std::make_index_sequence<Width / 2>{});
        cute::warpgroup_commit_batch();
      }
    } else {
      cute::warpgroup_arrive();
#pragma unroll
      for (int step = 0; step < kSteps; ++step) issue(m.at(step), n.at(step), std::make_index_sequence<Width / 2>{});
      cute::warpgroup_commit_batch();
    }
  }

  __device__ void wait() {
    cute::warpgroup_wait<0>();
#pragma unroll
    for (float& sum : sums) cute::warpgroup_fence_operand(sum);
  }

  template <size_t... Index>
  __device__ void issue(uint64_t m, uint64_t n, std::index_sequence<Index...>) {
    Mma::fma(m, n, sums[Index]...);
  }
};

}  // namespace kernel_grid::grouped_gemm::hopper
