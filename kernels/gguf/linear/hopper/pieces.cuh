// The ring through which a block's pieces of x pass. No warp is set aside to fill it: whichever is the last to finish
// with a stage starts the copy of the next piece into it.
#pragma once

#include "kernels/gguf/linear/hopper/mma.cuh"
#include "kernels/shared/sm90/copy.cuh"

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
      control(stage).filled.initialize(1);
      control(stage).finished = 0;
      sm90::fence_before_store();  // lets the copy see the new barrier
      copy(stage, stage);
    }
  }

  // Waits for the next piece.
  __device__ __forceinline__ sm90::Operand<> acquire() {
    control(stage_).filled.wait(parity_);
    const sm90::Operand<> piece = sm90::Operand<>(&shared_at<uint8_t>(stages_)) + stage_ * piece_bytes_;
    if (++stage_ == args_.piece_stages) stage_ = 0, parity_ ^= 1;
    return piece;
  }

  // The warp has finished with the oldest piece that it holds.
  __device__ __forceinline__ void release() {
    const int refill = released_++ + args_.piece_stages;
    const uint32_t last = args_.strips - 1;
    uint32_t finished = 0;
    asm volatile("{ .reg .pred p; setp.eq.b32 p, %3, 0; @p atom.shared.inc.u32 %0, [%1], %2; }"
                 : "+r"(finished)
                 : "r"(sm90::shared_address(&control(oldest_).finished)), "r"(last), "r"(warp::lane()));
    if (finished == last && refill < count_) copy(refill, oldest_);
    if (++oldest_ == args_.piece_stages) oldest_ = 0;
  }

 private:
  struct Control {
    sm90::Barrier filled;
    uint32_t finished;  // counts the warps that have released the stage
  };
  static_assert(HopperArgs::kMaxPieceStages * sizeof(Control) == HopperArgs::kBarrierBytes);

  __device__ __forceinline__ Control& control(int stage) const {
    return shared_at<Control>(controls_ + stage * sizeof(Control));
  }

  __device__ __forceinline__ void copy(int piece, int stage) const {
    control(stage).filled.arrive_and_expect(piece_bytes_);
    sm90::load_bytes(&shared_at<uint8_t>(stages_ + stage * piece_bytes_), source_ + int64_t{piece} * piece_bytes_,
                     piece_bytes_, control(stage).filled);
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
