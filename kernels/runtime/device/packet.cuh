// Adjacent elements that a thread moves in one access, and their conversion to and from float32.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/runtime/device/float16.h"

namespace kernel_grid {

// The widest access of a thread.
inline constexpr int kPacketBytes = 16;

template <typename T>
inline constexpr int kPacketElements = kPacketBytes / sizeof(T);

// N is a power of two. A packet wider than kPacketBytes takes several accesses.
template <typename T, int N>
struct alignas(sizeof(T) * N < kPacketBytes ? sizeof(T) * N : kPacketBytes) Packet {
  T values[N];

  __device__ T& operator[](int i) { return values[i]; }
  __device__ const T& operator[](int i) const { return values[i]; }
};

namespace detail {

// Packets travel as the built-in vector types. A copy of any other struct may be split into narrow accesses.
template <int Count>
__device__ __forceinline__ void load_words(const void* source, uint32_t (&words)[Count]) {
  if constexpr (Count == 1) {
    words[0] = *static_cast<const uint32_t*>(source);
  } else if constexpr (Count == 2) {
    const uint2 vector = *static_cast<const uint2*>(source);
    words[0] = vector.x, words[1] = vector.y;
  } else {
#pragma unroll
    for (int i = 0; i < Count; i += 4) {
      const uint4 vector = static_cast<const uint4*>(source)[i / 4];
      words[i] = vector.x, words[i + 1] = vector.y, words[i + 2] = vector.z, words[i + 3] = vector.w;
    }
  }
}

// In PTX, because the compiler splits a vector store when a nearby branch stores the same values one by one.
template <int Count>
__device__ __forceinline__ void store_words(void* destination, const uint32_t (&words)[Count]) {
  if constexpr (Count == 1) {
    *static_cast<uint32_t*>(destination) = words[0];
  } else if constexpr (Count == 2) {
    asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(destination), "r"(words[0]), "r"(words[1]) : "memory");
  } else {
#pragma unroll
    for (int i = 0; i < Count; i += 4) {
      asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(static_cast<uint32_t*>(destination) + i),
                   "r"(words[i]), "r"(words[i + 1]), "r"(words[i + 2]), "r"(words[i + 3])
                   : "memory");
    }
  }
}

}  // namespace detail

// Rounds two values to a 16-bit type in one instruction, and returns the word that holds both.
template <typename T>
__device__ __forceinline__ uint32_t round_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
  uint32_t pair;
  if constexpr (std::is_same_v<T, Float16>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
#else
  return from_float<T>(low).bits | uint32_t{from_float<T>(high).bits} << 16;
#endif
}

// The packet is at least four bytes, and `source` has its alignment.
template <int N, typename T>
__device__ __forceinline__ Packet<T, N> load_packet(const T* source) {
  uint32_t words[sizeof(T) * N / 4];
  detail::load_words(source, words);
  Packet<T, N> packet;
  memcpy(&packet, words, sizeof packet);
  return packet;
}

// T is float, Float16 or BFloat16, and `source` has the alignment of Packet<T, N>.
template <int N, typename T>
__device__ __forceinline__ Packet<float, N> load_floats(const T* source) {
  Packet<float, N> floats;
  if constexpr (N == 1) {
    floats[0] = to_float(*source);
  } else {
    uint32_t words[sizeof(T) * N / 4];
    detail::load_words(source, words);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if constexpr (sizeof(T) == 4) {
        floats[i] = __uint_as_float(words[i]);
      } else {
        floats[i] = to_float(T{static_cast<uint16_t>(words[i / 2] >> 16 * (i % 2))});
      }
    }
  }
  return floats;
}

// Rounds to nearest even. `destination` is in global memory, and has the alignment of Packet<T, N>.
template <int N, typename T>
__device__ __forceinline__ void store_floats(T* destination, const Packet<float, N>& floats) {
  if constexpr (N == 1) {
    *destination = from_float<T>(floats[0]);
  } else {
    constexpr int kWords = sizeof(T) * N / 4;
    uint32_t words[kWords];
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      if constexpr (sizeof(T) == 4) {
        words[i] = __float_as_uint(floats[i]);
      } else {
        words[i] = round_pair<T>(floats[2 * i], floats[2 * i + 1]);
      }
    }
    detail::store_words(destination, words);
  }
}

}  // namespace kernel_grid
