// The least that a top-k must do: read its input once and write its output once.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

constexpr int kThreads = 256;

template <int kLoads>
__global__ void read_then_write(const uint4* input, int64_t input_vectors, uint32_t* output, int64_t output_words) {
  const int64_t first = int64_t{blockIdx.x} * kThreads * kLoads + threadIdx.x;
  uint32_t sum = 0;
#pragma unroll
  for (int i = 0; i < kLoads; ++i) {
    const uint4 vector = __ldcs(input + min(first + i * kThreads, input_vectors - 1));
    sum += vector.x + vector.y + vector.z + vector.w;
  }
  // Makes every thread's loads necessary, even if it has nothing to write.
  if (sum == 0x12345678) output[0] = sum;
  const int64_t threads = int64_t{gridDim.x} * kThreads;
  for (int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x; i < output_words; i += threads) output[i] = sum;
}

}  // namespace

// `loads` is 1, 2, 4 or 8 vectors per thread; the benchmark keeps the fastest.
extern "C" __attribute__((visibility("default"))) int run_floor(const void* input, int64_t input_bytes, void* output,
                                                                int64_t output_bytes, int loads, cudaStream_t stream) {
  const int64_t vectors = input_bytes / 16;
  const auto kernel = loads == 1   ? read_then_write<1>
                      : loads == 2 ? read_then_write<2>
                      : loads == 4 ? read_then_write<4>
                                   : read_then_write<8>;
  kernel<<<(vectors - 1) / (kThreads * loads) + 1, kThreads, 0, stream>>>(
      static_cast<const uint4*>(input), vectors, static_cast<uint32_t*>(output), output_bytes / 4);
  return cudaGetLastError();
}
