// The hash behind a draw: MurmurHash3_x86_32, with hash seed 0, of the two halves of the seed, the low half of the
// position, and the token. The constants and rotations are those of that function's definition.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid::sampling {

class Noise {
 public:
  Noise() = default;
  KERNEL_GRID_HOST_DEVICE Noise(uint64_t seed, uint64_t position)
      : state_(absorb(absorb(absorb(0, uint32_t(seed)), uint32_t(seed >> 32)), uint32_t(position))) {}

  // Different tokens have different hashes.
  KERNEL_GRID_HOST_DEVICE uint32_t hash(uint32_t token) const {
    const uint32_t rough = rough_hash(token);
    return rough ^ rough >> 16;
  }

  // The hash without its last step, which changes it by a relative 2^-15 at most.
  KERNEL_GRID_HOST_DEVICE uint32_t rough_hash(uint32_t token) const {
    constexpr uint32_t kMessageBytes = 16;
    uint32_t mixed = absorb(state_, token);
    mixed = (mixed ^ high_half(mixed) ^ kMessageBytes) * 0x85EBCA6Bu;
    return (mixed ^ mixed >> 13) * 0xC2B2AE35u;
  }

 private:
  static KERNEL_GRID_HOST_DEVICE uint32_t high_half(uint32_t word) {
#ifdef __CUDA_ARCH__
    // This is the dot product of the halves with (0, 1). The unit that shifts is the busiest, and this uses another.
    return __dp2a_lo(word, 0x100u, 0u);
#else
    return word >> 16;
#endif
  }

  static KERNEL_GRID_HOST_DEVICE uint32_t rotate(uint32_t word, int bits) {
#ifdef __CUDA_ARCH__
    // The compiler would merge a rotation in C++ with the product before it, at the cost of one more instruction.
    asm("shf.l.wrap.b32 %0, %0, %0, %1;" : "+r"(word) : "r"(bits));
    return word;
#else
    return word << bits | word >> (32 - bits);
#endif
  }

  static KERNEL_GRID_HOST_DEVICE uint32_t absorb(uint32_t state, uint32_t word) {
    return rotate(state ^ rotate(word * 0xCC9E2D51u, 15) * 0x1B873593u, 13) * 5 + 0xE6546B64u;
  }

  uint32_t state_;
};

}  // namespace kernel_grid::sampling
