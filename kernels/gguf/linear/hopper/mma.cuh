// wgmma with its left operand in registers. The products of kernels/shared/sm90 take both from shared memory.
#pragma once

#include "kernels/gguf/linear/pairs.cuh"
#include "kernels/shared/sm90/wgmma.cuh"

namespace kernel_grid::gguf::hopper {

static_assert(HopperArgs::kSlabElements * sizeof(uint16_t) == sm90::kRowBytes);
static_assert(kSharedAlignment % sm90::kBoxAlignment == 0);

// Keeps the compiler from moving work on these registers into the time when the tensor cores use them.
template <int Count>
__device__ __forceinline__ void pin(float (&sums)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) asm volatile("" : "+f"(sums[i]));
}

__device__ __forceinline__ void pin(Fragments& fragments) {
#pragma unroll
  for (int i = 0; i < 8; ++i) asm volatile("" : "+r"(fragments.words[i / 4][i % 4]));
}

// The shared lists of sums expect three operands before them, so three words of `a` are listed as outputs. `rest` names
// the fourth word and the descriptor.
#define KERNEL_GRID_GGUF_ISSUE(width, type, rest)                                                                 \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #width "k16.f32." type "." type " {" KERNEL_GRID_NAMES_##width \
               "}, {%0, %1, %2, " rest ", 1, 1, 1, 0;"                                                            \
               : "+r"(a[0]), "+r"(a[1]), "+r"(a[2]), KERNEL_GRID_SUMS_##width                                     \
               : "r"(a[3]), "l"(tokens))
#define KERNEL_GRID_GGUF_WGMMA(type)                \
  if constexpr (Tokens == 16) {                     \
    KERNEL_GRID_GGUF_ISSUE(16, type, "%11}, %12");  \
  } else if constexpr (Tokens == 64) {              \
    KERNEL_GRID_GGUF_ISSUE(64, type, "%35}, %36");  \
  } else {                                          \
    KERNEL_GRID_GGUF_ISSUE(128, type, "%67}, %68"); \
  }

// One instruction, for 16 columns.
template <class Element, int Tokens, int Count>
__device__ __forceinline__ void multiply(float (&d)[Count], uint32_t (&a)[4], uint64_t tokens) {
  static_assert(Tokens == 16 || Tokens == 64 || Tokens == 128, "the instruction is spelled out for these widths");
  if constexpr (std::is_same_v<Element, Float16>) {
    KERNEL_GRID_GGUF_WGMMA("f16")
  } else {
    KERNEL_GRID_GGUF_WGMMA("bf16")
  }
}

#undef KERNEL_GRID_GGUF_WGMMA
#undef KERNEL_GRID_GGUF_ISSUE

// Starts adding the product of a warpgroup's weights and a piece of x to the first Tokens / 2 sums.
template <class Element, int Tokens, int Count, int Octets>
__device__ __forceinline__ void start_products(float (&sums)[Count], Fragments (&weights)[Octets],
                                               sm90::Operand<> piece) {
  // Adding to the whole descriptor takes one instruction, and to its low word three.
  const uint64_t first = piece.descriptor(0);
  asm volatile("wgmma.fence.sync.aligned;");
#pragma unroll
  for (int step = 0; step < 2 * Octets; ++step) {
    const int bytes = step / sm90::kSteps * Tokens * sm90::kRowBytes + step % sm90::kSteps * sm90::kStepBytes;
    multiply<Element, Tokens>(sums, weights[step / 2].words[step % 2], first + bytes / sm90::kVectorBytes);
  }
  asm volatile("wgmma.commit_group.sync.aligned;");
}

__device__ __forceinline__ void wait_for_products() { asm volatile("wgmma.wait_group.sync.aligned 0;"); }

}  // namespace kernel_grid::gguf::hopper
