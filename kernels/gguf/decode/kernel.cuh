// Decodes blocks of any format. A thread block takes one tile of one row:
//   1. it copies the tile's bytes into shared memory with aligned 16-byte loads, whatever the size of a block;
//   2. each thread decodes the elements of one 16-byte store at a time, so a warp writes 512 adjacent bytes.
// The tile is a whole number of steps and a step a whole number of blocks, so a thread keeps its place within a block,
// and the format's offsets and shifts are worked out once.
#pragma once

#include "kernels/gguf/decode/args.h"
#include "kernels/gguf/decode/stage.cuh"
#include "kernels/runtime/device/packet.cuh"
#include "kernels/shared/gguf_formats/all.h"
#include "kernels/shared/gguf_formats/floats.cuh"

namespace kernel_grid::gguf {

// N elements of the block at `block`, starting at `first`, which is a multiple of N.
template <Format F, int N>
__device__ __forceinline__ Packet<float, N> decode_packet(const uint8_t* block, unsigned first) {
  if constexpr (F::is_plain) {
    return load_floats<N>(reinterpret_cast<const typename F::Element*>(block));
  } else {
    Octet octet = F::decode(typename F::Bytes{block}, static_cast<int>(first / kOctetElements));
    if constexpr (N < kOctetElements) octet.codes >>= 8 * (first % kOctetElements);
    return to_floats<F, N>(octet);
  }
}

template <class Config, class Out>
__global__ void __launch_bounds__(Config::threads)
    gguf_decode_kernel(const DecodeArgs args, int64_t first_row, unsigned tiles_per_row) {
  using F = typename Config::Format;
  constexpr int kPerThread = kPacketElements<Out>;
  constexpr int kStep = Config::threads * kPerThread;
  static_assert(kStep % F::block_elements == 0 && Config::tile % kStep == 0, "see the comment at the top");
  constexpr auto bytes_of = [](unsigned elements) { return elements / F::block_elements * F::block_bytes; };
  __shared__ alignas(kPacketBytes) uint8_t buffer[bytes_of(Config::tile) + kPacketBytes];

  const int64_t row = first_row + blockIdx.x / tiles_per_row, tile = blockIdx.x % tiles_per_row;
  const int count = min(args.width - tile * Config::tile, int64_t{Config::tile});
  Out* const out = static_cast<Out*>(args.out) + row * args.out_stride + tile * Config::tile;

  const uint8_t* const source = args.source(row);
  if (!source) {
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += Config::threads) out[i] = Out{};
    return;
  }
  const uint8_t* block =
      stage<Config::threads, F::alignment>(buffer, source + tile * bytes_of(Config::tile), bytes_of(count));

  const unsigned first = threadIdx.x * kPerThread;
  const bool aligned = reinterpret_cast<uintptr_t>(out) % kPacketBytes == 0;
  block += bytes_of(first);
#pragma unroll 1
  for (int i = first; i < count; i += kStep, block += bytes_of(kStep)) {
    const auto values = decode_packet<F, kPerThread>(block, first % F::block_elements);
    // Only a plain row can end inside a packet. The rest of that packet is in the buffer, and is dropped.
    const int valid = F::is_plain ? count - i : kPerThread;
    if (aligned && valid >= kPerThread) {
      store_floats(out + i, values);
    } else {
#pragma unroll
      for (int k = 0; k < kPerThread; ++k) {
        if (k < valid) out[i + k] = from_float<Out>(values[k]);
      }
    }
  }
}

template <class Config>
cudaError_t launch_decode(const DecodeArgs& args, cudaStream_t stream) {
  const auto kernel = args.out_dtype == DType::kFloat32   ? gguf_decode_kernel<Config, float>
                      : args.out_dtype == DType::kFloat16 ? gguf_decode_kernel<Config, Float16>
                                                          : gguf_decode_kernel<Config, BFloat16>;
  const unsigned tiles_per_row = ceil_div(args.width, Config::tile);
  const int64_t rows_per_grid = INT32_MAX / tiles_per_row;
  for (int64_t row = 0; row < args.rows; row += rows_per_grid) {
    kernel<<<min(rows_per_grid, args.rows - row) * tiles_per_row, Config::threads, 0, stream>>>(args, row,
                                                                                                tiles_per_row);
  }
  return cudaGetLastError();
}

}  // namespace kernel_grid::gguf
