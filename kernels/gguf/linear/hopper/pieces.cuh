// The ring through which a block's pieces of x pass. No warp is set aside to fill it: whichever is the last to finish
// with a stage starts the copy of the next piece into it.
#pragma once

#include "kernels/gguf/linear/hopper/mma.cuh"

namespace kernel_grid::gguf::hopper {

class PieceRing {
 public:
  // `controls` and `stages` are places in shared memory. The block will read `count` pieces from `source` on.
  __device__ __forceinline__ PieceRing(const HopperArgs& args, int piece_bytes, int controls, int stages,
                                       const uint8_t* source, int count)
      : args_(args), piece_bytes_(piece_bytes), controls_(controls), stages_(stages), source_(source), count_(count) {}

  // One thread calls it, and the block then synchronizes.
  __device__ __forceinline__ void start() const {
#pragma unroll 1
    for (int stage = 0; stage < min(args_.piece_stages, count_); ++stage) {
      asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier(stage)) : "memory");
      asm volatile("st.shared.u32 [%0], 0;" ::"r"(counter(stage)) : "memory");
      asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
      copy(stage, stage);
    }
  }

  // Waits for the next piece, and returns where it lies.
  __device__ __forceinline__ int acquire() {
    asm volatile(
        "{ .reg .pred done;\n"
        "  again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;\n"
        "  @!done bra again; }" ::"r"(barrier(stage_)),
        "r"(parity_));
    const int place = stages_ + stage_ * piece_bytes_;
    if (++stage_ == args_.piece_stages) stage_ = 0, parity_ ^= 1;
    return place;
  }

  // The warp has finished with the oldest piece that it holds.
  __device__ __forceinline__ void release() {
    const int refill = released_++ + args_.piece_stages;
    const uint32_t last = args_.strips - 1;
    uint32_t finished = 0;
    asm volatile("{ .reg .pred p; setp.eq.b32 p, %3, 0; @p atom.shared.inc.u32 %0, [%1], %2; }"
                 : "+r"(finished)
                 : "r"(counter(oldest_)), "r"(last), "r"(warp::lane()));
    if (finished == last && refill < count_) copy(refill, oldest_);
    if (++oldest_ == args_.piece_stages) oldest_ = 0;
  }

 private:
  // Each stage has a barrier for its copy, and a count of the warps that have finished with it.
  static constexpr int kControlBytes = HopperArgs::kBarrierBytes / HopperArgs::kMaxPieceStages;
  __device__ __forceinline__ int barrier(int stage) const { return controls_ + stage * kControlBytes; }
  __device__ __forceinline__ int counter(int stage) const { return barrier(stage) + sizeof(uint64_t); }

  __device__ __forceinline__ void copy(int piece, int stage) const {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier(stage)), "r"(piece_bytes_));
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                     stages_ + stage * piece_bytes_),
                 "l"(source_ + int64_t{piece} * piece_bytes_), "r"(piece_bytes_), "r"(barrier(stage)));
  }

  const HopperArgs& args_;
  int piece_bytes_;
  int controls_;
  int stages_;
  const uint8_t* source_;
  int count_;
  int released_ = 0;  // pieces
  int oldest_ = 0;    // the stage to release next
  int stage_ = 0;     // the stage to acquire next
  int parity_ = 0;
};

}  // namespace kernel_grid::gguf::hopper
