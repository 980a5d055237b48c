// A warp's sums for one strip and one tile of tokens: on tensor cores for 16-bit x, and one by one for float32.
#pragma once

#include "kernels/gguf/linear/pairs.cuh"
#include "kernels/gguf/linear/tokens.cuh"

namespace kernel_grid::gguf {

template <class Element>
class Sums {
  using Layout = TokenLayout<Element>;
  static constexpr int kMmaTokens = 8;
  static constexpr int kGroups = Layout::kMaxTokens / kMmaTokens;

 public:
  // Where the tile ends inside a group, its last token is read again, and those sums are dropped.
  __device__ __forceinline__ explicit Sums(int tokens) : tokens_(tokens) {
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      places_[group] =
          keep(min(group * kMmaTokens + lane_group(), tokens - 1) * Layout::kPitch + lane_run() * Layout::kRunPitch);
    }
  }

  // `x` is where the tile's chunk lies.
  template <Format F>
  __device__ __forceinline__ void add(const Run<F> (&runs)[2], int x) {
    // Without branches, two groups take 5% less time. That is worth its code only where it has been measured, and not
    // for floats, which wait for memory alone.
    if constexpr (kIsSm90 && !F::is_plain) {
      if (tokens_ > kMmaTokens && tokens_ <= 2 * kMmaTokens) return add_groups<2, 2>(runs, x);
    }
    add_groups<1, kGroups>(runs, x);
  }

  // Calls store(token, sums of rows 2g and 2g + 1) once for each token and g, in one of the lanes of group g.
  template <class Store>
  __device__ __forceinline__ void for_each(Store store) const {
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
#pragma unroll
      for (int i = 0; i < 2; ++i)
        store(group * kMmaTokens + 2 * lane_run() + i, {sums_[group][i], sums_[group][2 + i]});
    }
  }

 private:
  // For a tile of between Least and Most groups of tokens.
  template <int Least, int Most, Format F>
  __device__ __forceinline__ void add_groups(const Run<F> (&runs)[2], int x) {
    constexpr int kBatch = OctetBatch<F, Element>::kOctets;
#pragma unroll
    for (int first = 0; first < kRunOctets; first += kBatch) {
      // The batch is decoded once, and multiplied by every group of tokens.
      const OctetBatch<F, Element> batch(runs, first);
      Fragments weights[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        weights[i] = batch.fragments(i);
#pragma unroll
        for (int group = 0; group < Least; ++group) {
          multiply_octet(sums_[group], sums_[group], weights[i], x + places_[group], first + i);
        }
      }
      // The products above are spread among the decoding. These would only wait for each other, so they form two
      // chains.
#pragma unroll
      for (int group = Least; group < Most; ++group) {
        if (group * kMmaTokens >= tokens_) break;
        float others[4] = {};
#pragma unroll
        for (int i = 0; i < kBatch; ++i)
          multiply_octet(sums_[group], others, weights[i], x + places_[group], first + i);
#pragma unroll
        for (int i = 0; i < 4; ++i) sums_[group][i] += others[i];
      }
    }
  }

  // Adds one half of an octet's products to `sums`, and the other to `others`. `run` is where the lane's x lies.
  __device__ __forceinline__ static void multiply_octet(float (&sums)[4], float (&others)[4], const Fragments& weights,
                                                        int run, int index) {
    const uint4 octet = (&shared_at<uint4>(run))[index];
    multiply(sums, weights.words[0], octet.x, octet.y);
    multiply(others, weights.words[1], octet.z, octet.w);
  }

  __device__ __forceinline__ static void multiply(float (&d)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
#define KERNEL_GRID_GGUF_MMA(type)                                 \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type       \
      ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])             \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
    if constexpr (std::is_same_v<Element, Float16>) {
      KERNEL_GRID_GGUF_MMA("f16");
    } else {
      KERNEL_GRID_GGUF_MMA("bf16");
    }
#undef KERNEL_GRID_GGUF_MMA
  }

  int tokens_;
  int places_[kGroups];  // of this lane's run of x, within the tile's chunk
  float sums_[kGroups][4] = {};
};

template <>
class Sums<float> {
  using Layout = TokenLayout<float>;

 public:
  __device__ __forceinline__ explicit Sums(int tokens) : tokens_(tokens) {}

  template <Format F>
  __device__ __forceinline__ void add(const Run<F> (&runs)[2], int x) {
#pragma unroll 1
    for (int octet = 0; octet < kRunOctets; ++octet) {
      const Packet<float, kOctetElements> even = runs[0].floats(octet), odd = runs[1].floats(octet);
      const int place = x + lane_run() * Layout::kRunPitch + octet * Layout::kOctetBytes;
#pragma unroll
      for (int token = 0; token < Layout::kMaxTokens; ++token) {
        if (token > 0 && token >= tokens_) break;
        const auto values = load_floats<kOctetElements>(&shared_at<float>(place + token * Layout::kPitch));
#pragma unroll
        for (int i = 0; i < kOctetElements; ++i) {
          sums_[token].x = fmaf(even[i], values[i], sums_[token].x);
          sums_[token].y = fmaf(odd[i], values[i], sums_[token].y);
        }
      }
    }
  }

  template <class Store>
  __device__ __forceinline__ void for_each(Store store) const {
#pragma unroll
    for (int token = 0; token < Layout::kMaxTokens; ++token) {
      const float2 sums{over_runs(sums_[token].x), over_runs(sums_[token].y)};
      if (lane_run() == 0) store(token, sums);
    }
  }

 private:
  __device__ __forceinline__ static float over_runs(float sum) {
    sum += __shfl_xor_sync(warp::kAllLanes, sum, 1);
    return sum + __shfl_xor_sync(warp::kAllLanes, sum, 2);
  }

  int tokens_;
  float2 sums_[Layout::kMaxTokens] = {};
};

}  // namespace kernel_grid::gguf
