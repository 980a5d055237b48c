// The direct product's tile of tokens, and the way of their rows of x into shared memory.
#pragma once

#include "kernels/gguf/linear/strip.cuh"

namespace kernel_grid::gguf {

// Where the elements of a tile's chunk of x lie in shared memory.
template <class Element>
struct TokenLayout {
  static constexpr int kMaxTokens = DirectArgs::max_tile_tokens(sizeof(Element));
  static constexpr int kPitch = DirectArgs::token_pitch(sizeof(Element));
  static constexpr int kRunPitch = kPitch / kRunsPerChunk;
  static constexpr int kOctetBytes = kOctetElements * sizeof(Element);
};

// The tokens of a block. Each warp holds all of them, token t in lane t.
template <class Element>
class TokenTile {
  using Layout = TokenLayout<Element>;

 public:
  __device__ __forceinline__ TokenTile(const DirectArgs& args, int tile) {
    const Product& product = args.product;
    const int place = tile * args.tile_tokens + warp::lane();
    token_ = warp::lane() >= args.tile_tokens ? -1
             : args.tile_members              ? args.tile_members[place]
             : place < product.tokens         ? place
                                              : -1;
    count_ = __popc(__ballot_sync(warp::kAllLanes, token_ >= 0));
    const unsigned row = product.ids.data ? unsigned(max(token_, 0)) / product.tokens_per_x_row : max(token_, 0);
    x_ = reinterpret_cast<uintptr_t>(static_cast<const Element*>(product.x) + row * product.x_stride);
    bytes_ = product.inputs * sizeof(Element);
    whole_chunks_ = __all_sync(warp::kAllLanes, x_ % kPacketBytes == 0) ? product.inputs / kChunkElements : 0;
  }

  __device__ __forceinline__ int count() const { return count_; }

  // The whole warp calls it.
  __device__ __forceinline__ int token(int index) const { return __shfl_sync(warp::kAllLanes, token_, index); }

  // Starts copying the chunks from `begin` to `end`, to places that are `chunk_pitch` bytes apart. All `warps` of the
  // block call it, and each takes four tokens of one chunk at a time.
  __device__ __forceinline__ void copy(int begin, int end, int target, int chunk_pitch, int warps) const {
    constexpr int kRunBytes = kRunElements * sizeof(Element), kChunkBytes = kRunsPerChunk * kRunBytes;
    constexpr int kTokenLanes = 8, kWarpTokens = warp::kLanes / kTokenLanes, kStep = kTokenLanes * kPacketBytes;
    const auto padded = [](unsigned byte) { return byte / kRunBytes * Layout::kRunPitch + byte % kRunBytes; };
    const int within = warp::lane() % kTokenLanes * kPacketBytes;
    // The low bits of a part's number say which tokens it has, and the others which chunk.
    const int token_bits = warp::kLanes - __clz((count_ - 1) / unsigned{kWarpTokens});
#pragma unroll 1
    for (int part = warp::index(); part < (end - begin) << token_bits; part += warps) {
      const int nth = part >> token_bits,
                index = (part - (nth << token_bits)) * kWarpTokens + warp::lane() / kTokenLanes;
      const int start = (begin + nth) * kChunkBytes + within;
      const int place = target + nth * chunk_pitch + index * Layout::kPitch + within;
      const auto* source = reinterpret_cast<const uint8_t*>(__shfl_sync(warp::kAllLanes, x_, index)) + start;
      if (begin + nth < whole_chunks_) {
#pragma unroll
        for (int i = 0; i < kChunkBytes; i += kStep) copy_packet(place + padded(i), source + i, index < count_);
      } else if (index < count_) {
#pragma unroll 1
        for (int i = 0; i < kChunkBytes; i += kStep) {
          const int rest = bytes_ - start - i;
          copy_ragged_packet(place + padded(i), source + i, rest, rest);
        }
      }
    }
  }

 private:
  uint64_t x_;  // the address of the token's row
  int token_;
  int count_;
  int bytes_;         // of a row
  int whole_chunks_;  // those that can be copied in whole packets
};

}  // namespace kernel_grid::gguf
