// The grouped GEMM for every GPU from sm_80, with cp.async and mma.sync. Unlike cuBLAS it reads the sizes of the groups
// on the GPU, so the layer uses it wherever the wheel has no faster kernel.
//
// A block makes one tile of 128 x 128 (tile.cuh). All its warps copy the operands into a ring of stages (operand.cuh),
// and each multiplies one rectangle of the tile.
#pragma once

#include "kernels/grouped_gemm/gmm/ampere/operand.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/runtime/device/packet.cuh"

namespace kernel_grid::grouped_gemm::ampere {

template <class Config>
inline constexpr int kThreads = kTileSide / Config::warp_m * kTileSide / Config::warp_n * kLanes;

inline constexpr int kStageBytes = 2 * kOperandBytes;

// Adds the product of 16 x 16 by 16 x 8 to the sums. Lane l has columns 2 * (l % 4) and the next, first of row l / 4
// and then of the row that is eight further.
template <class Element>
__device__ __forceinline__ void mma(float (&sums)[4], const uint32_t (&a)[4], uint32_t b_low, uint32_t b_high) {
#define KERNEL_GRID_MMA(types)                                     \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." types               \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "        \
      "{%0, %1, %2, %3};"                                          \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high))
  if constexpr (std::is_same_v<Element, Float16>) {
    KERNEL_GRID_MMA("f16.f16");
  } else {
    KERNEL_GRID_MMA("bf16.bf16");
  }
#undef KERNEL_GRID_MMA
}

// Where a tile's operands and results are. The rows of c that no group owns get a depth of zero.
struct TileMatrices {
  Region a;
  Region b;
  Region c;
  int depth;
};

template <Transpose Form>
__device__ __forceinline__ TileMatrices matrices_of_tile(const Matrices& matrices, const GroupSizes& sizes) {
  const auto [a, b, c, rows, a_columns, c_columns] = matrices;
  const auto region = [](const void* data, int columns, int64_t first_row, int rows, int first_column) {
    return Region{static_cast<const uint16_t*>(data) + first_row * columns + first_column, columns, rows,
                  columns - first_column};
  };
  if constexpr (Form == Transpose::kA) {
    const auto [group, range, m, n] = find_gradient_tile(matrices, sizes);
    return {region(a, a_columns, range.begin, range.size(), m), region(b, c_columns, range.begin, range.size(), n),
            region(c, c_columns, int64_t{group} * a_columns + m, a_columns - m, n), range.size()};
  } else {
    const auto [group, range, m, n] = find_tile(matrices, sizes);
    return {region(a, a_columns, range.begin, range.size(), 0),
            Form == Transpose::kB ? region(b, a_columns, int64_t{group} * c_columns + n, c_columns - n, 0)
                                  : region(b, c_columns, int64_t{group} * a_columns, a_columns, n),
            region(c, c_columns, range.begin, range.size(), n), group < sizes.groups ? a_columns : 0};
  }
}

// One warp's rectangle of the tile, in squares of 16 x 16.
template <class Config>
class Rectangle {
  using Element = typename Config::Element;
  static constexpr int kSquare = 16;
  static constexpr int kRows = Config::warp_m / kSquare, kColumns = Config::warp_n / kSquare;
  static constexpr int kWarpsAcross = kTileSide / Config::warp_n;

 public:
  __device__ explicit Rectangle(const Region& c)
      : c_(c), m_(warp::index() / kWarpsAcross * Config::warp_m), n_(warp::index() % kWarpsAcross * Config::warp_n) {}

  template <class A, class B>
  __device__ __forceinline__ void add_product(uint32_t stage) {
    // Small groups leave most of a tile empty.
    if (m_ >= c_.rows) return;
#pragma unroll
    for (int k = 0; k < kTileDepth; k += kStepDepth) {
      uint32_t a[kRows][4], b[kColumns][4];
#pragma unroll
      for (int i = 0; i < kRows; ++i) A::load(a[i], stage, m_ + i * kSquare, k);
#pragma unroll
      for (int j = 0; j < kColumns; ++j) B::load(b[j], stage + kOperandBytes, n_ + j * kSquare, k);
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
#pragma unroll
        for (int j = 0; j < 2 * kColumns; ++j) mma<Element>(sums_[i][j], a[i], b[j / 2][j % 2], b[j / 2][j % 2 + 2]);
      }
    }
  }

  __device__ __forceinline__ void write() const {
#pragma unroll
    for (int i = 0; i < 2 * kRows; ++i) {
      const int row = m_ + 8 * i + warp::lane() / 4;
      uint16_t* results = const_cast<uint16_t*>(c_.data) + row * c_.row_stride;
#pragma unroll
      for (int j = 0; j < 2 * kColumns; ++j) {
        const float* pair = sums_[i / 2][j] + i % 2 * 2;
        if (const int column = n_ + 8 * j + warp::lane() % 4 * 2; row < c_.rows && column < c_.columns) {
          *reinterpret_cast<uint32_t*>(results + column) = round_pair<Element>(pair[0], pair[1]);
        }
      }
    }
  }

 private:
  const Region c_;
  const int m_;
  const int n_;
  float sums_[kRows][2 * kColumns][4] = {};
};

template <class Config>
__global__ void __launch_bounds__(kThreads<Config>)
    mma_kernel(const __grid_constant__ Matrices matrices, const __grid_constant__ GroupSizes sizes,
               bool keep_unowned_rows) {
  using A = Operand<Config::transpose != Transpose::kA, kThreads<Config>>;
  using B = Operand<Config::transpose == Transpose::kB, kThreads<Config>>;
  extern __shared__ __align__(sm90::kRowBytes) unsigned char stages[];
  const TileMatrices tile = matrices_of_tile<Config::transpose>(matrices, sizes);
  if (tile.c.rows == 0 || (Config::transpose != Transpose::kA && tile.depth == 0 && keep_unowned_rows)) return;

  const auto stage_of = [&](int k) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(stages)) +
           unsigned(k) / kTileDepth % Config::stages * kStageBytes;
  };
  // Every call closes a batch, even an empty one, so that the count of those that may be pending never changes.
  const auto start_copies = [&](int k) {
    if (k < tile.depth) A(tile.a).copy(stage_of(k), k), B(tile.b).copy(stage_of(k) + kOperandBytes, k);
    asm volatile("cp.async.commit_group;" ::: "memory");
  };
  constexpr int kAhead = (Config::stages - 1) * kTileDepth;
#pragma unroll 1
  for (int k = 0; k < kAhead; k += kTileDepth) start_copies(k);

  Rectangle<Config> rectangle(tile.c);
#pragma unroll 1
  for (int k = 0; k < tile.depth; k += kTileDepth) {
    asm volatile("cp.async.wait_group %0;" ::"n"(Config::stages - 2) : "memory");
    // After this, the block at k has arrived from all threads, and none still reads the one before it.
    __syncthreads();
    start_copies(k + kAhead);
    rectangle.template add_product<A, B>(stage_of(k));
  }
  rectangle.write();
}

template <class Config>
cudaError_t launch(const Params& params, cudaStream_t stream) {
  constexpr bool kWeightGradient = Config::transpose == Transpose::kA;
  const int groups = params.sizes.groups;
  const int64_t blocks = TileGrid(params.matrices, groups, kWeightGradient).tiles() * (kWeightGradient ? groups : 1);
  if (blocks > INT32_MAX) return cudaErrorInvalidConfiguration;
  return launch_kernel<mma_kernel<Config>>(
      {.grid = dim3(blocks), .block = kThreads<Config>, .shared_bytes = Config::stages * kStageBytes, .stream = stream},
      params.matrices, params.sizes, params.keep_unowned_rows);
}

}  // namespace kernel_grid::grouped_gemm::ampere
