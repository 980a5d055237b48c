// Brings one operand of a tile from global memory to the tensor cores, by way of shared memory.
#pragma once

#include "kernels/grouped_gemm/gmm/ampere/tile.cuh"
#include "kernels/shared/sm90/swizzle.h"

namespace kernel_grid::grouped_gemm::ampere {

// A stage holds this much of k, which mma takes in steps.
inline constexpr int kTileDepth = sm90::kRowBytes / sizeof(uint16_t);
inline constexpr int kStepDepth = 16;
inline constexpr int kOperandBytes = kTileSide * sm90::kRowBytes;  // in one stage

// The part of a row-major matrix that a tile reads. Whatever lies past its rows or columns counts as zero.
struct Region {
  const uint16_t* data;
  int64_t row_stride;
  int rows;
  int columns;
};

// A stage keeps the operand's rows as they lie in global memory, in the swizzled layout of Hopper's boxes, which spares
// ldmatrix all bank conflicts too. If the rows run across k, they are cut into two boxes.
template <bool AlongK, int Threads>
class Operand {
  static constexpr int kVectorElements = sm90::kVectorBytes / sizeof(uint16_t);
  static constexpr int kRows = AlongK ? kTileSide : kTileDepth;
  static constexpr int kRowVectors = (AlongK ? kTileDepth : kTileSide) / kVectorElements;
  static constexpr int kRowsAtOnce = Threads / kRowVectors;

 public:
  __device__ explicit Operand(const Region& region) : region_(region) {}

  // Starts to copy the block that begins at `k` to the shared address `stage`. The whole block calls it.
  __device__ __forceinline__ void copy(uint32_t stage, int k) const {
    const unsigned row = threadIdx.x / kRowVectors, vector = threadIdx.x % kRowVectors;
    const int first_row = row + (AlongK ? 0 : k), column = vector * kVectorElements + (AlongK ? k : 0);
    const int rows_left = column < region_.columns ? region_.rows - first_row : 0;
    const uint16_t* source = region_.data + first_row * region_.row_stride + column;
#pragma unroll
    for (int i = 0; i < kRows; i += kRowsAtOnce, source += kRowsAtOnce * region_.row_stride) {
      // With a source of no bytes, it writes zeros and reads nothing.
      asm volatile(
          "cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(stage + offset(row, vector) + i * sm90::kRowBytes),
          "l"(source), "r"(i < rows_left ? sm90::kVectorBytes : 0)
          : "memory");
    }
  }

  // Loads a square of 16 x 16, from `first` along m or n and from `k`, as four 8 x 8 matrices. The second is eight
  // further along m or n, and the last two are eight further along k. A whole warp calls it.
  __device__ __forceinline__ static void load(uint32_t (&words)[4], uint32_t stage, unsigned first, unsigned k) {
    const unsigned lane = warp::lane();
    if constexpr (AlongK) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                   : "r"(stage + first * sm90::kRowBytes + offset(lane % 16, k / kVectorElements + lane / 16))
                   : "memory");
    } else {
      asm volatile(
          "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
          : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
          : "r"(stage + k * sm90::kRowBytes + offset(lane / 16 * 8 + lane % 8, first / kVectorElements + lane / 8 % 2))
          : "memory");
    }
  }

 private:
  static_assert(kRowsAtOnce % sm90::kSwizzleRows == 0, "a thread's vectors must all be swizzled alike");

  __device__ static unsigned offset(unsigned row, unsigned vector) {
    return vector / sm90::kRowVectors * kRows * sm90::kRowBytes + sm90::swizzled(row, vector % sm90::kRowVectors);
  }

  const Region region_;
};

}  // namespace kernel_grid::grouped_gemm::ampere
