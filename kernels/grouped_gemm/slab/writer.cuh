#pragma once

#include "kernels/grouped_gemm/slab/storage.cuh"
#include "kernels/runtime/device/packet.cuh"
#include "kernels/shared/fp8/float8.cuh"
#include "kernels/shared/sm90/copy.cuh"
#include "kernels/shared/sm90/swiglu.cuh"
#include "kernels/shared/sm90/tensor_map.h"

namespace kernel_grid::grouped_gemm::slab {

// Where the results go. The map's boxes have a warp's 16 rows.
struct Destination {
  CUtensorMap map;
  Output c;
  RowScales scales;
  bool accumulate;
};

[[nodiscard]] inline cudaError_t encode_output(Destination* destination, int64_t rows) {
  const Output& c = destination->c;
  return sm90::encode_matrices(&destination->map, c.data, c.element_bytes(), c.columns, rows, 1, sm90::kWarpRows);
}

// Writes out one warp's 16 rows of a tile. They pass through shared memory in boxes of 128 bytes a row, so that no
// warp waits for another.
template <class Config>
class Writer {
  using Shape = Geometry<Config>;

 public:
  __device__ Writer(const Destination& destination, Storage<Config>& storage, int warp)
      : destination_(destination),
        storage_(storage),
        warp_(warp),
        box_(warp * Shape::kOutputBoxes * Shape::kOutputBoxBytes) {}

  __device__ void move_to(const Tile& tile) {
    first_row_ = tile.first_row + warp_ * sm90::kWarpRows;
    rows_ = tile.rows - warp_ * sm90::kWarpRows;
    first_column_ = tile.first_column;
  }

  // Sets the sums to zero, or to what a 16-bit c holds if they are to be added to it, so that they are rounded once.
  // TMA adds to a float32 c, and nothing then waits for its values.
  template <int Sums>
  __device__ __forceinline__ void start_sums(float (&sums)[Sums]) const {
#pragma unroll
    for (float& sum : sums) sum = 0;
    if constexpr (Shape::kWeightGradient) {
      if (!destination_.accumulate || destination_.c.type == OutputType::kFloat32) return;
      destination_.c.type == OutputType::kFloat16 ? read<Float16>(sums) : read<BFloat16>(sums);
    }
  }

  // Writes `Columns` columns of the tile, from column `First` on.
  template <int First, int Columns, int Sums>
  __device__ __forceinline__ void write(const float (&sums)[Sums]) {
    if (rows_ <= 0) return;
    if constexpr (!Shape::kFloat8) {
      write_as<typename Config::Element, First, Columns>(sums);
    } else if (destination_.c.type == OutputType::kBFloat16) {
      write_as<BFloat16, First, Columns>(sums);
    } else if (destination_.c.type == OutputType::kFloat16) {
      write_as<Float16, First, Columns>(sums);
    } else {
      write_as<float, First, Columns>(sums);
    }
  }

  // The first half of the sums are gates, and the second their values.
  template <int Sums>
  __device__ __forceinline__ void write_swiglu(const float (&sums)[Sums]) {
    if (rows_ <= 0) return;
    float results[Sums / 2];
#pragma unroll
    for (int i = 0; i < Sums / 2; ++i) results[i] = sm90::quick_swiglu(sums[i], sums[Sums / 2 + i]);
    if constexpr (Shape::kQuantizes) {
      write_quantized(results);
    } else {
      write<0, Shape::kTileColumns>(results);
    }
  }

 private:
  // A lane's sums lie in two rows, 8 apart, and the four lanes of a quad share them (wgmma.cuh).
  static constexpr int kQuad = 4;
  static constexpr int kLowerRow = 8 * sm90::kRowBytes;
  __device__ static int upper_row() { return warp::lane() / kQuad; }
  __device__ static int lane_column() { return warp::lane() % kQuad * 2; }

  template <class T, int Sums>
  __device__ __forceinline__ void read(float (&sums)[Sums]) const {
    const int64_t columns = destination_.c.columns;
    const T* upper = static_cast<const T*>(destination_.c.data) + (first_row_ + upper_row()) * columns + first_column_ +
                     lane_column();
#pragma unroll
    for (int i = 0; i < Sums; i += 2) {
      // The last tile of a row may have only its first block of columns.
      if (i == Sums / 2 && first_column_ + kScaleBlock >= columns) return;
      const auto pair = load_floats<2>(upper + i / 2 % 2 * 8 * columns + i / 4 * 8);
      sums[i] = pair[0], sums[i + 1] = pair[1];
    }
  }

  template <class T, int First, int Columns, int Sums>
  __device__ __forceinline__ void write_as(const float (&sums)[Sums]) {
    constexpr int kRowColumns = sm90::kRowBytes / sizeof(T),
                  kBoxColumns = Columns < kRowColumns ? Columns : kRowColumns;
    constexpr int kVectors = kBoxColumns * sizeof(T) / sm90::kVectorBytes;
#pragma unroll
    for (int column = First; column < First + Columns; column += kBoxColumns) {
      const unsigned box = free_box();
      const float* values = sums + column / 2;
      if constexpr (sizeof(T) == 2) {
#pragma unroll
        for (int vector = 0; vector < kVectors; vector += 2) {
          const auto word = [&](int i) {
            return round_pair<T>(values[4 * vector + 2 * i], values[4 * vector + 2 * i + 1]);
          };
          sm90::store_matrices<false>(at<uint4>(box, warp::lane() % 16, warp::lane() / 16 * sm90::kVectorBytes, vector),
                                      word(0), word(1), word(2), word(3));
        }
      } else {
#pragma unroll
        for (int i = 0; i < kBoxColumns / 2; i += 2) {
          *at<float2>(box + i / 2 % 2 * kLowerRow, upper_row(), lane_column() * sizeof(float), i / 4 * 2) = {
              values[i], values[i + 1]};
        }
      }
      send<T, kVectors>(box, first_column_ + column);
    }
  }

  // The tile is one block of scales wide, so a quad holds all the values that share a scale.
  template <int Values>
  __device__ __forceinline__ void write_quantized(const float (&values)[Values]) {
    const unsigned box = free_box();
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float largest = 0;
#pragma unroll
      for (int i = 2 * half; i < Values; i += 4) {
        largest = larger_magnitude(larger_magnitude(largest, values[i]), values[i + 1]);
      }
#pragma unroll
      for (int distance = 1; distance < kQuad; distance *= 2) {
        largest = larger_magnitude(largest, __shfl_xor_sync(warp::kAllLanes, largest, distance));
      }
      // This is the block rule with approximate quotients, since an exact one is a call that would spill the sums.
      // The floor keeps them finite.
      constexpr float kFloor = 1e-30f;
      const float scale = larger_magnitude(largest, kFloor) * (1 / kFloat8Max);
      const float multiplier = __fdividef(1, scale);
      if (const int row = upper_row() + 8 * half; row < rows_ && lane_column() == 0) {
        *destination_.scales.at(first_row_ + row, first_column_ / kScaleBlock) = scale;
      }
#pragma unroll
      for (int i = 2 * half; i < Values; i += 8) {
        const uint32_t codes = to_float8x4(values[i] * multiplier, values[i + 1] * multiplier,
                                           values[i + 4] * multiplier, values[i + 5] * multiplier);
        auto* pair = at<uint16_t>(box + half * kLowerRow, upper_row(), lane_column(), i / 8);
        pair[0] = codes, pair[4] = codes >> 16;
      }
    }
    send<Float8, sm90::kRowVectors>(box, first_column_);
  }

  // The place of byte `lane_byte` + 16 * `vector` in a row of a box. The two terms must have no bit in common. The
  // constant one is applied last, since the compiler would else keep a register for each of its values.
  template <class T>
  __device__ T* at(unsigned box, unsigned row, unsigned lane_byte, unsigned vector) const {
    const unsigned offset = box + sm90::swizzled(row, lane_byte / sm90::kVectorBytes) + lane_byte % sm90::kVectorBytes;
    return reinterpret_cast<T*>(storage_.output + (offset ^ vector * sm90::kVectorBytes));
  }

  // Returns the offset of a box in the storage.
  __device__ __forceinline__ unsigned free_box() {
    if (sm90::elect_lane()) sm90::wait_for_stores<Shape::kOutputBoxes - 1>();
    __syncwarp();
    box_ ^= Shape::kOutputBoxBytes;
    return box_;
  }

  // Writes the first `Vectors` of each row of a box to c.
  template <class T, int Vectors>
  __device__ __forceinline__ void send(unsigned box, int column) {
    sm90::fence_before_store();
    __syncwarp();
    const bool whole = Shape::kWeightGradient || (Vectors == sm90::kRowVectors && rows_ >= sm90::kWarpRows);
    if (sm90::elect_lane()) {
      if (Shape::kWeightGradient && std::is_same_v<T, float> && destination_.accumulate) {
        sm90::add_box(destination_.map, {column, first_row_, 0}, storage_.output + box);
      } else if (whole) {
        sm90::store_box(destination_.map, {column, first_row_, 0}, storage_.output + box);
      }
      sm90::commit_stores();
    }
    if (whole) return;

    // TMA would store the whole box, of which a part belongs to another tile.
    const int vector = warp::lane() % Vectors;
    const int byte = column * sizeof(T) + vector * sm90::kVectorBytes;
    const int64_t row_bytes = destination_.c.columns * sizeof(T);
#pragma unroll 1
    for (int row = warp::lane() / Vectors; row < min(rows_, sm90::kWarpRows); row += warp::kLanes / Vectors) {
      auto* target = static_cast<unsigned char*>(destination_.c.data) + (first_row_ + row) * row_bytes + byte;
      if (byte < row_bytes) {
        *reinterpret_cast<uint4*>(target) = *at<uint4>(box, row, vector * sm90::kVectorBytes, 0);
      }
    }
    __syncwarp();
  }

  const Destination& destination_;
  Storage<Config>& storage_;
  const int warp_;
  unsigned box_;
  int first_row_ = 0;
  int rows_ = 0;  // from first_row_ to the end of the tile
  int first_column_ = 0;
};

}  // namespace kernel_grid::grouped_gemm::slab
