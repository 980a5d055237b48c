// A warp's 16 rows of packed weights: their way into shared memory, and each lane's share of them there.
//
// A tensor core gives lane 4g + q a part of rows g and g + 8 of its operand. The order of a sum's terms is free, as
// long as x follows it, and so is that of the rows. So the lane takes rows 2g and 2g + 1, and of each chunk the run of
// 64 adjacent elements that starts at 64q. It then decodes eight neighbouring octets, which share bytes and scales.
#pragma once

#include "kernels/gguf/linear/copy.cuh"
#include "kernels/runtime/device/warp.cuh"
#include "kernels/shared/gguf_formats/floats.cuh"

namespace kernel_grid::gguf {

inline constexpr int kRunOctets = kRunElements / kOctetElements;

__device__ __forceinline__ int lane_group() { return threadIdx.x % warp::kLanes / kRunsPerChunk; }
__device__ __forceinline__ int lane_run() { return threadIdx.x % kRunsPerChunk; }

// A format's codebook lies at the start of shared memory, where scattered reads are far cheaper than in L1.
template <Format F>
inline constexpr int kCodebookBytes = F::Codebook::size * sizeof(typename F::Codebook::Entry);

// The whole block calls it.
template <Format F>
__device__ __forceinline__ void copy_codebook() {
  if constexpr (kCodebookBytes<F> > 0) {
#pragma unroll 1
    for (int i = threadIdx.x * kPacketBytes; i < kCodebookBytes<F>; i += blockDim.x * kPacketBytes) {
      copy_packet(shared_memory_start() + i, reinterpret_cast<const uint8_t*>(F::Codebook::entries()) + i);
    }
  }
}

// Reads a block in shared memory, at an address that is a multiple of Alignment.
template <int Alignment>
struct SharedReader {
  int block;

  template <class Word>
  __device__ __forceinline__ Word read(int offset) const {
    if constexpr (sizeof(Word) <= Alignment) {
      return shared_at<Word>(block + offset);
    } else if constexpr (sizeof(Word) == 8) {
      return read<uint32_t>(offset) | uint64_t{read<uint32_t>(offset + 4)} << 32;
    } else {
      // Cut from two aligned words. Written like this, neighbouring fields are seen to share those words.
      const int start = block + (offset & 3);
      const uint32_t* words = &shared_at<uint32_t>(start & ~3) + (offset >> 2);
      return __funnelshift_r(words[0], words[1], 8 * start);
    }
  }

  template <class Codebook>
  __device__ __forceinline__ const typename Codebook::Entry* entries() const {
    return &shared_at<typename Codebook::Entry>(shared_memory_start());
  }
};

// The number high * unit + low, with low < unit, of which only `high` differs from lane to lane. A format divides an
// octet's index by powers of two, and this keeps the parts apart while it does. The compiler then sees which of a
// lane's octets have the same bytes and scales; from a plain int it computes them again for each.
struct SplitIndex {
  unsigned high;
  int unit;
  int low;

  __device__ __forceinline__ operator int() const { return high * unit + low; }

  __device__ __forceinline__ SplitIndex operator/(int divisor) const {
    return divisor <= unit ? SplitIndex{high, unit / divisor, low / divisor}
                           : SplitIndex{high / (divisor / unit), 1, 0};
  }

  __device__ __forceinline__ SplitIndex operator%(int divisor) const {
    return divisor <= unit ? SplitIndex{0, divisor, low % divisor} : SplitIndex{high % (divisor / unit), unit, low};
  }
};

// A lane's run of one row.
template <Format F>
struct Run {
  int chunk;  // where the row's chunk starts in shared memory

  __device__ __forceinline__ auto octet(int index) const
    requires OctetFormat<F>
  {
    constexpr int kBlockOctets = F::block_elements / kOctetElements;
    const SplitIndex in_chunk{static_cast<unsigned>(lane_run()), kRunOctets, index};
    const Block<SharedReader<F::alignment>> block{chunk + in_chunk / kBlockOctets * F::block_bytes};
    return F::decode(block, in_chunk % kBlockOctets);
  }

  __device__ __forceinline__ Packet<float, kOctetElements> floats(int index) const {
    if constexpr (F::is_plain) {
      // The offset is added to the number. Added to a pointer, it can make nvcc 13.0 infer address spaces without end.
      const int offset = (lane_run() * kRunElements + index * kOctetElements) * F::block_bytes;
      return load_floats<kOctetElements>(&shared_at<typename F::Element>(chunk + offset));
    } else {
      return to_floats<F, kOctetElements>(octet(index));
    }
  }
};

// The copies of a strip into one stage of shared memory, where each row has a slot of an odd number of packets.
template <Format F>
class Strip {
  static constexpr ChunkLayout kLayout{F::block_elements, F::block_bytes};

 public:
  static constexpr int kChunkBytes = kLayout.bytes;
  static constexpr int kBytes = kLayout.stage_bytes();

 private:
  static constexpr int kAlignment = kLayout.alignment, kPackets = kLayout.packets;
  static constexpr int kPitch = kLayout.pitch, kPitchPackets = kPitch / kPacketBytes;
  static constexpr int kCopies = ceil_div(kStripRows * kPitchPackets, warp::kLanes);  // by each lane, for a chunk
  // Whether all chunks of a row start at the same place in a packet.
  static constexpr bool kSamePhase = kChunkBytes % kPacketBytes == 0;

 public:
  // Rows past the end of the matrix repeat its last one. The whole warp calls it.
  __device__ __forceinline__ Strip(const Product& product, const uint8_t* matrix, int first_row)
      : stride_(product.data_stride), row_bytes_(product.inputs / F::block_elements * F::block_bytes) {
    first_row = min(first_row, product.outputs - 1);
    last_row_ = product.outputs - 1 - first_row;
    const uint8_t* first = matrix + first_row * product.data_stride;
    const uint32_t address_bits = phase_of(first) | stride_;
    phase_mask_ = address_bits % kAlignment == 0 ? kPacketBytes - 1 : 0;
    phase_ = phase_of(first) & phase_mask_;

    const int packets = (address_bits | kChunkBytes) % kPacketBytes == 0 ? kChunkBytes / kPacketBytes : kPackets;
    // The last packet may reach past its chunk, which is harmless unless the matrix ends there.
    const bool has_more = last_row_ >= kStripRows && stride_ >= 2 * kPacketBytes;
    const int excess = has_more ? 0 : packets * kPacketBytes - kChunkBytes;
    whole_chunks_ = keep(phase_mask_ == 0 ? 0 : max(int(row_bytes_) - excess, 0) / kChunkBytes);
    base_ = reinterpret_cast<const uint8_t*>(keep(reinterpret_cast<uintptr_t>(first - phase_)));
#pragma unroll
    for (int i = 0; i < kCopies; ++i) offsets_[i] = keep(packet_offset(i * warp::kLanes + warp::lane(), packets));
  }

  // Starts copying a chunk of all rows to `target`. The whole warp calls it.
  __device__ __forceinline__ void copy(int chunk, int target) const {
    const uint32_t start = chunk * kChunkBytes, lane = warp::lane();
    if (chunk < whole_chunks_) {
      const uint8_t* base = base_ + (kSamePhase ? start : 0);
#pragma unroll
      for (int i = 0; i < kCopies; ++i) {
        const uint32_t place = i * warp::kLanes + lane, offset = offsets_[i];
        copy_packet(target + place * kPacketBytes, base + (kSamePhase ? offset : packet_start(offset + start)),
                    offset != kNoCopy);
      }
      return;
    }
    // The end of a row, or a matrix at an odd address. A block of zero bytes decodes to zeros in every format.
#pragma unroll 1
    for (unsigned place = lane; place < kStripRows * kPackets; place += warp::kLanes) {
      const unsigned slot = place / kPackets, within = place % kPackets * kPacketBytes;
      const uint32_t row = row_offset(slot), offset = ((row + start) & ~phase_mask_) + within;
      const int size = row + row_bytes_ - offset, later_bytes = row_of(slot) < last_row_ ? stride_ : 0;
      copy_ragged_packet(target + slot * kPitch + within, base_ + offset, size, size + later_bytes);
    }
  }

  // This lane's run of row 2g + `half`, in a chunk that has been copied to `target`.
  __device__ __forceinline__ Run<F> run(int chunk, int target, int half) const {
    const int slot = lane_group() + half * (kStripRows / 2);
    const int phase = (row_offset(slot) + chunk * kChunkBytes) & phase_mask_ & (kPacketBytes - kAlignment);
    return {target + slot * kPitch + phase};
  }

 private:
  static constexpr uint32_t kNoCopy = ~0u;

  __device__ __forceinline__ static uint32_t packet_start(uint32_t offset) {
    return offset / kPacketBytes * kPacketBytes;
  }

  // The even rows fill the first eight slots of shared memory, and the odd rows the others.
  __device__ __forceinline__ static unsigned row_of(unsigned slot) {
    return slot % (kStripRows / 2) * 2 + slot / (kStripRows / 2);
  }

  // From base_.
  __device__ __forceinline__ uint32_t row_offset(unsigned slot) const {
    return phase_ + min(row_of(slot), last_row_) * stride_;
  }

  // The source, in the first chunk, of the packet at that place in a stage. A row's chunk takes `packets`.
  __device__ __forceinline__ uint32_t packet_offset(unsigned place, unsigned packets) const {
    const unsigned slot = place / kPitchPackets, packet = place % kPitchPackets;
    const uint32_t offset = row_offset(slot) + packet * kPacketBytes;
    return slot >= kStripRows || packet >= packets ? kNoCopy : kSamePhase ? packet_start(offset) : offset;
  }

  const uint8_t* base_;
  uint32_t stride_;
  uint32_t row_bytes_;
  uint32_t last_row_;
  uint32_t phase_;
  uint32_t phase_mask_;  // zero if the blocks lack their alignment, and are moved to the start of a packet
  int whole_chunks_;     // those that can be copied in whole packets
  uint32_t offsets_[kCopies];
};

}  // namespace kernel_grid::gguf
