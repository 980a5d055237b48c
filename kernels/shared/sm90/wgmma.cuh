// wgmma: a warpgroup multiplies 64 rows by `Width` columns from shared memory, into float32 registers.
//
// Warp w of the warpgroup holds rows 16 * w to 16 * w + 15. Its lane l has, in sums[4 * j + 2 * h + i], the element of
// row l / 4 + 8 * h and column 8 * j + 2 * (l % 4) + i.
#pragma once

#include <type_traits>

#include "kernels/runtime/device/float16.h"
#include "kernels/shared/sm90/barrier.cuh"
#include "kernels/shared/sm90/swizzle.h"
#include "kernels/shared/sm90/wgmma_operands.cuh"

namespace kernel_grid::sm90 {

inline constexpr int kMmaRows = 64;
inline constexpr int kWarpRows = 16;

// One instruction covers 32 bytes of k, so a box that runs along k takes four steps.
inline constexpr int kStepBytes = 32;
inline constexpr int kSteps = kRowBytes / kStepBytes;

// The direction of the rows of an operand's boxes. FP8 allows only kAlongK.
enum class Order {
  kAlongK,
  kAcrossK,  // A box has 64 rows, one for each k, and the next 64 along m or n are in the next box.
};

// An operand in shared memory, as TMA leaves it.
template <Order RowOrder = Order::kAlongK>
class Operand {
  // The fields of a matrix descriptor count in vectors. Its high word holds the distance between groups of eight rows,
  // and the swizzle. Its low word holds the address, and the distance between boxes across k.
  static constexpr uint32_t kSwizzle128 = 1u << 30;
  static constexpr uint32_t kHighWord = kSwizzle128 | kBoxAlignment / kVectorBytes;
  static constexpr uint32_t kBoxDistance = RowOrder == Order::kAlongK ? 1 : kMmaRows * kRowVectors;
  static constexpr uint32_t kAddressMask = (1u << 18) - 1;
  static constexpr uint32_t kStepVectors =
      RowOrder == Order::kAlongK ? kStepBytes / kVectorBytes : kStepBytes / sizeof(uint16_t) * kRowVectors;

 public:
  __device__ explicit Operand(const void* box)
      : low_word_(kBoxDistance << 16 | (shared_address(box) & kAddressMask) / kVectorBytes) {}

  // The operand that many bytes further on, which is a multiple of kBoxAlignment.
  __device__ Operand operator+(uint32_t bytes) const {
    Operand later = *this;
    later.low_word_ += bytes / kVectorBytes;
    return later;
  }

  __device__ uint64_t descriptor(int step) const {
    return uint64_t{kHighWord} << 32 | (low_word_ + step * kStepVectors);
  }

 private:
  uint32_t low_word_;
};

// The descriptors and the flag are listed as outputs only so that their numbers do not depend on the width.
#define KERNEL_GRID_WGMMA(width, shape_and_types, transposes)                                   \
  asm volatile(                                                                                 \
      "{ .reg .pred add; setp.ne.b32 add, %2, 0;\n"                                             \
      "wgmma.mma_async.sync.aligned.m64n" #width shape_and_types " {" KERNEL_GRID_NAMES_##width \
      "}, %0, %1, add, 1, 1" transposes "; }"                                                   \
      : "+l"(m), "+l"(n), "+r"(add), KERNEL_GRID_SUMS_##width)

#define KERNEL_GRID_WGMMA_16_BITS(width, shape_and_types) \
  if constexpr (OrderM == Order::kAlongK) {               \
    KERNEL_GRID_WGMMA(width, shape_and_types, ", 0, 0");  \
  } else if constexpr (OrderN == Order::kAlongK) {        \
    KERNEL_GRID_WGMMA(width, shape_and_types, ", 1, 0");  \
  } else {                                                \
    KERNEL_GRID_WGMMA(width, shape_and_types, ", 1, 1");  \
  }

#define KERNEL_GRID_WGMMA_OF_WIDTH(width)                                                         \
  template <class Element, Order OrderM, Order OrderN>                                            \
  __device__ __forceinline__ void wgmma(float (&d)[width / 2], uint64_t m, uint64_t n, int add) { \
    if constexpr (sizeof(Element) == 1) {                                                         \
      KERNEL_GRID_WGMMA(width, "k32.f32.e4m3.e4m3", "");                                          \
    } else if constexpr (std::is_same_v<Element, Float16>) {                                      \
      KERNEL_GRID_WGMMA_16_BITS(width, "k16.f32.f16.f16")                                         \
    } else {                                                                                      \
      KERNEL_GRID_WGMMA_16_BITS(width, "k16.f32.bf16.bf16")                                       \
    }                                                                                             \
  }

namespace detail {
KERNEL_GRID_WGMMA_OF_WIDTH(16)
KERNEL_GRID_WGMMA_OF_WIDTH(32)
KERNEL_GRID_WGMMA_OF_WIDTH(48)
KERNEL_GRID_WGMMA_OF_WIDTH(64)
KERNEL_GRID_WGMMA_OF_WIDTH(80)
KERNEL_GRID_WGMMA_OF_WIDTH(96)
KERNEL_GRID_WGMMA_OF_WIDTH(112)
KERNEL_GRID_WGMMA_OF_WIDTH(128)
KERNEL_GRID_WGMMA_OF_WIDTH(144)
KERNEL_GRID_WGMMA_OF_WIDTH(160)
KERNEL_GRID_WGMMA_OF_WIDTH(176)
KERNEL_GRID_WGMMA_OF_WIDTH(192)
KERNEL_GRID_WGMMA_OF_WIDTH(208)
KERNEL_GRID_WGMMA_OF_WIDTH(224)
KERNEL_GRID_WGMMA_OF_WIDTH(240)
KERNEL_GRID_WGMMA_OF_WIDTH(256)
}  // namespace detail

#undef KERNEL_GRID_WGMMA_OF_WIDTH
#undef KERNEL_GRID_WGMMA_16_BITS
#undef KERNEL_GRID_WGMMA

// Starts to add `Steps` steps of m x n to the sums, from step `first` on, or with `add` false to replace them.
// Element is BFloat16, Float16, or a byte that holds e4m3. The sums may not be touched until finish_products.
template <class Element, int Steps = kSteps, int Sums, Order OrderM, Order OrderN>
__device__ __forceinline__ void start_products(float (&sums)[Sums], Operand<OrderM> m, Operand<OrderN> n, bool add,
                                               int first = 0) {
  static_assert(OrderM == Order::kAcrossK || OrderN == Order::kAlongK, "only n across k is not written out");
  static_assert(sizeof(Element) == 2 || OrderM == Order::kAlongK, "FP8 operands must run along k");
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int i = 0; i < Steps; ++i) {
    detail::wgmma<Element, OrderM, OrderN>(sums, m.descriptor(first + i), n.descriptor(first + i), add || i > 0);
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int Sums>
__device__ __forceinline__ void finish_products(float (&sums)[Sums]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  // This keeps the compiler from reading a sum before the wait.
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

}  // namespace kernel_grid::sm90
