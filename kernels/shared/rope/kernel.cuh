// Rotary position embedding. A block takes one token at a time: it works out the cosine and sine of each pair once,
// into shared memory, and then turns that pair in every head.
#pragma once

#include "kernels/runtime/device/packet.cuh"
#include "kernels/shared/rope/args.h"

namespace kernel_grid::rope {

// Pairs whose rotations are held at once. A wider head takes several rounds.
inline constexpr int kPairsPerRound = 512;

// {cos, sin}. The angle is reduced in float64.
__device__ inline float2 rotation(const Args& args, int64_t token, int64_t position, int pair) {
  constexpr double kTurnsPerRadian = 0.15915494309189535;
  const double turns = args.angle(token, position, pair) * kTurnsPerRadian;
  float sine, cosine;
  sincospif(2 * static_cast<float>(turns - rint(turns)), &sine, &cosine);
  return {cosine, args.inverse ? -sine : sine};
}

__device__ __forceinline__ void turn(float& p, float& q, float2 by) {
  const float turned_p = p * by.x - q * by.y;
  q = p * by.y + q * by.x;
  p = turned_p;
}

// Left to itself, the compiler aims for 2,048 threads on an SM. To save the registers, it then holds a thread's second
// load back until the first packet is turned, which makes the interleaved order take half as long again.
inline constexpr int kThreadsPerSm = 1536;

// A thread turns N pairs of a head, which it moves as two packets of N elements.
template <class Config, bool Interleaved, int N>
__global__ void __launch_bounds__(Config::threads, kThreadsPerSm / Config::threads) rope_kernel(const Args args) {
  using Element = typename Config::Element;
  __shared__ float2 rotations[kPairsPerRound];

  for (int64_t token = blockIdx.x; token < args.batch * args.length; token += gridDim.x) {
    const int64_t batch = token / args.length, position = token % args.length;
    const Strides &from = args.input_strides, &to = args.output_strides;
    const Element* input = static_cast<const Element*>(args.input) + batch * from.batch + position * from.position;
    Element* output = static_cast<Element*>(args.output) + batch * to.batch + position * to.position;

    for (int first_pair = 0; first_pair < args.pairs; first_pair += kPairsPerRound) {
      const unsigned pairs = min(kPairsPerRound, args.pairs - first_pair), packets = pairs / N;
      // Stored as [N][packets], so that neighbouring threads read neighbouring banks.
      for (unsigned i = threadIdx.x; i < pairs; i += Config::threads) {
        rotations[i % N * packets + i / N] = rotation(args, token, position, first_pair + i);
      }
      __syncthreads();

      for (unsigned item = threadIdx.x; item < args.heads * packets; item += Config::threads) {
        const unsigned head = item / packets, packet = item % packets;
        const int pair = first_pair + packet * N;
        const int first = Interleaved ? 2 * pair : pair, second = first + (Interleaved ? N : args.pairs);
        Packet<float, N> halves[] = {load_floats<N>(input + head * from.head + first),
                                     load_floats<N>(input + head * from.head + second)};
#pragma unroll
        for (int i = 0; i < N; ++i) {
          const int p = Interleaved ? 2 * i : i, q = Interleaved ? p + 1 : p + N;
          turn(halves[p / N][p % N], halves[q / N][q % N], rotations[i * packets + packet]);
        }
        store_floats(output + head * to.head + first, halves[0]);
        store_floats(output + head * to.head + second, halves[1]);
      }
      __syncthreads();  // every head is done with these rotations before the next replace them
    }
  }
}

template <class Config, int N>
cudaError_t launch_with_packets_of(const Args& args, cudaStream_t stream) {
  const int64_t tokens = args.batch * args.length;
  const unsigned blocks = tokens < INT32_MAX ? tokens : INT32_MAX;
  const auto kernel = args.interleaved ? rope_kernel<Config, true, N> : rope_kernel<Config, false, N>;
  kernel<<<blocks, Config::threads, 0, stream>>>(args);
  return cudaGetLastError();
}

template <class Config>
cudaError_t launch(const Args& args, cudaStream_t stream) {
  constexpr int kWide = kPacketElements<typename Config::Element>;
  const auto fits_packets = [](const void* data, const Strides& strides) {
    return reinterpret_cast<uintptr_t>(data) % kPacketBytes == 0 &&
           (strides.batch | strides.position | strides.head) % kWide == 0;
  };
  const bool wide = args.pairs % kWide == 0 && fits_packets(args.input, args.input_strides) &&
                    fits_packets(args.output, args.output_strides);
  return wide ? launch_with_packets_of<Config, kWide>(args, stream) : launch_with_packets_of<Config, 1>(args, stream);
}

}  // namespace kernel_grid::rope
