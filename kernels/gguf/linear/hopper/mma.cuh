// wgmma with its left operand in registers. CuTe has it too, but its headers would double the time to compile a row.
//
// No statement here clobbers memory. They are volatile, which keeps them in order, and nothing else touches the pieces
// of x. So the compiler may keep a block's bytes and scales in registers across them.
#pragma once

#include "kernels/gguf/linear/pairs.cuh"

namespace kernel_grid::gguf::hopper {

inline constexpr int kSlabRowBytes = HopperArgs::kSlabElements * sizeof(uint16_t);
inline constexpr uint64_t kDescriptorUnit = 16;  // bytes

// Describes tokens that lie in rows of 128 swizzled bytes, from `address` in shared memory on.
__device__ __forceinline__ uint64_t describe_tokens(uint32_t address) {
  constexpr uint64_t kSwizzle128 = uint64_t{1} << 62;
  constexpr uint64_t kStrides = HopperArgs::kSwizzleBytes / kDescriptorUnit << 32 | 1 << 16;
  return kSwizzle128 | kStrides | address / kDescriptorUnit;
}

__device__ __forceinline__ void open_batch() { asm volatile("wgmma.fence.sync.aligned;"); }
__device__ __forceinline__ void close_batch() { asm volatile("wgmma.commit_group.sync.aligned;"); }
__device__ __forceinline__ void wait_for_batches() { asm volatile("wgmma.wait_group.sync.aligned 0;"); }

// Keeps the compiler from moving work on these registers across the statements above.
template <int Count>
__device__ __forceinline__ void pin(float (&sums)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) asm volatile("" : "+f"(sums[i]));
}

__device__ __forceinline__ void pin(Fragments& fragments) {
#pragma unroll
  for (int i = 0; i < 8; ++i) asm volatile("" : "+r"(fragments.words[i / 4][i % 4]));
}

#define KERNEL_GRID_GGUF_4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define KERNEL_GRID_GGUF_16(i) \
  KERNEL_GRID_GGUF_4(i), KERNEL_GRID_GGUF_4(i + 4), KERNEL_GRID_GGUF_4(i + 8), KERNEL_GRID_GGUF_4(i + 12)
#define KERNEL_GRID_GGUF_FIRST_32                                                                                      \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30," \
  "%31"
#define KERNEL_GRID_GGUF_NEXT_32                                     \
  ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47" \
  ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define KERNEL_GRID_GGUF_ISSUE(width, type, sums, rest, ...)                                                           \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" width "k16.f32." type "." type " {" sums "}, " rest ", 1, 1, 1, 0;" \
               : __VA_ARGS__                                                                                           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(tokens))
#define KERNEL_GRID_GGUF_WGMMA(type)                                                                                  \
  if constexpr (Tokens == 16) {                                                                                       \
    KERNEL_GRID_GGUF_ISSUE("16", type, "%0,%1,%2,%3,%4,%5,%6,%7", "{%8,%9,%10,%11}, %12", KERNEL_GRID_GGUF_4(0),      \
                           KERNEL_GRID_GGUF_4(4));                                                                    \
  } else if constexpr (Tokens == 64) {                                                                                \
    KERNEL_GRID_GGUF_ISSUE("64", type, KERNEL_GRID_GGUF_FIRST_32, "{%32,%33,%34,%35}, %36", KERNEL_GRID_GGUF_16(0),   \
                           KERNEL_GRID_GGUF_16(16));                                                                  \
  } else {                                                                                                            \
    KERNEL_GRID_GGUF_ISSUE("128", type, KERNEL_GRID_GGUF_FIRST_32 KERNEL_GRID_GGUF_NEXT_32, "{%64,%65,%66,%67}, %68", \
                           KERNEL_GRID_GGUF_16(0), KERNEL_GRID_GGUF_16(16), KERNEL_GRID_GGUF_16(32),                  \
                           KERNEL_GRID_GGUF_16(48));                                                                  \
  }

// Starts adding the product of 64 rows by 16 columns of weights, which four warps hold, and Tokens tokens. It uses
// the first Tokens / 2 sums.
template <class Element, int Tokens, int Count>
__device__ __forceinline__ void multiply(float (&d)[Count], const uint32_t (&a)[4], uint64_t tokens) {
  static_assert(Tokens == 16 || Tokens == 64 || Tokens == 128, "the instruction is spelled out for these widths");
  if constexpr (std::is_same_v<Element, Float16>) {
    KERNEL_GRID_GGUF_WGMMA("f16")
  } else {
    KERNEL_GRID_GGUF_WGMMA("bf16")
  }
}

#undef KERNEL_GRID_GGUF_WGMMA
#undef KERNEL_GRID_GGUF_ISSUE
#undef KERNEL_GRID_GGUF_NEXT_32
#undef KERNEL_GRID_GGUF_FIRST_32
#undef KERNEL_GRID_GGUF_16
#undef KERNEL_GRID_GGUF_4

}  // namespace kernel_grid::gguf::hopper
