#pragma once

#include "kernels/grouped_gemm/slab/producer.cuh"
#include "kernels/grouped_gemm/slab/writer.cuh"
#include "kernels/runtime/device/dependent_launch.cuh"

namespace kernel_grid::grouped_gemm::slab {

// A warpgroup that multiplies one slab of each tile that the producer announces, until it says to stop.
template <class Config>
class Consumer {
  using Shape = Geometry<Config>;
  using Element = typename Config::Element;
  static constexpr int kPassSums = Shape::kPassColumns / 2;
  static constexpr int kLastPass = Shape::kPasses - 1;

  // Whether results are written while the tensor cores work: those of the last pass during the next tile's first
  // product, and those of an earlier pass during the tile's own last product.
  static constexpr bool kHidesWrites = Shape::kFloat8 && !Shape::kSwiglu && Shape::kConsumers == 2;

 public:
  // `warp` counts the consumers' warps.
  __device__ Consumer(const Destination& destination, Storage<Config>& storage, int warp)
      : storage_(storage),
        writer_(destination, storage, warp),
        warp_(warp),
        first_a_(storage.stages[0].a + first_slab_row() * sm90::kRowBytes),
        first_b_(storage.stages[0].b) {}

  __device__ __forceinline__ void run() {
    while (true) {
      storage_.filled[cursor_.index].wait(cursor_.parity);
      const Tile tile = storage_.tiles[cursor_.index];
      if (tile.k_blocks == 0) break;
      tile.rows > first_slab_row() ? multiply(tile) : pass(tile);
    }
    if constexpr (kHidesWrites) write_pass<kLastPass>();
    if (sm90::elect_lane()) sm90::wait_for_stores<0>();
  }

 private:
  __device__ int first_slab_row() const { return warp_ / sm90::kWarpgroupWarps * sm90::kMmaRows; }

  // Every lane arrives, since each has read the stage's scales or its tile. The other block of a cluster may write the
  // weights too, but only wgmma reads those, so one lane tells it for the whole warp.
  __device__ __forceinline__ void release(int stage) {
    storage_.released[stage].arrive();
    if (Config::cluster == 2 && warp::lane() == 0) storage_.released[stage].arrive_in(1 - blockIdx.x % 2);
  }

  // The tile has no rows for this warpgroup.
  __device__ __forceinline__ void pass(const Tile& tile) {
#pragma unroll 1
    for (int k_block = 0; k_block < tile.k_blocks; ++k_block, ++cursor_) {
      storage_.filled[cursor_.index].wait(cursor_.parity);
      release(cursor_.index);
    }
  }

  __device__ __forceinline__ void multiply(const Tile& tile) {
    if constexpr (Shape::kFloat8) {
      multiply_fp8(tile);
    } else {
      multiply_16_bits(tile);
    }
    if constexpr (Shape::kSwiglu) {
      writer_.write_swiglu(sums_);
    } else if constexpr (!kHidesWrites) {
      writer_.template write<0, Config::tile_n>(sums_);
    }
  }

  __device__ __forceinline__ void multiply_16_bits(const Tile& tile) {
    start(tile);
#pragma unroll 1
    for (int k_block = 0; k_block < tile.k_blocks; ++k_block, ++cursor_) {
      storage_.filled[cursor_.index].wait(cursor_.parity);
      start_product(sums_, 0, true);
      sm90::finish_products(sums_);
      release(cursor_.index);
    }
  }

  // FP8 wgmma keeps fewer bits than float32 in its sums, and the scales change with each block of k. So each block's
  // product is made apart, and then scaled and added to the sums, while the other consumer has the tensor cores.
  //
  // The speed hangs on the gap between the end of one product and the start of the next. Only the additions lie in it:
  // the loop branches, waits for its next stage and releases the last one while a product is under way.
  __device__ __forceinline__ void multiply_fp8(const Tile& tile) {
    float product[kPassSums];
    const auto move_to_last_pass = [&] {
      if constexpr (kLastPass > 0) {
        add_scaled<0>(product);
        start_product(product, Shape::kPassColumns, false);
      }
    };
    start_product(product, 0, false);
    if constexpr (kHidesWrites) write_pass<kLastPass>();
    start(tile);
#pragma unroll 1
    for (int k_block = 1; k_block < tile.k_blocks; ++k_block) {
      move_to_last_pass();
      Cursor<Config> next = cursor_;
      ++next;
      storage_.filled[next.index].wait(next.parity);
      add_scaled<kLastPass>(product);
      const int finished = cursor_.index;
      cursor_ = next;
      start_product(product, 0, false);
      release(finished);
    }
    move_to_last_pass();
    if constexpr (kHidesWrites && kLastPass > 0) write_pass<0>();
    add_scaled<kLastPass>(product);
    release(cursor_.index);
    ++cursor_;
  }

  __device__ __forceinline__ void start(const Tile& tile) {
    writer_.move_to(tile);
    writer_.start_sums(sums_);
  }

  template <int Sums>
  __device__ __forceinline__ void start_product(float (&sums)[Sums], int first_b_row, bool add) {
    const uint32_t stage = cursor_.index * sizeof(typename Storage<Config>::Stage);
    sm90::start_products<Element>(sums, first_a_ + stage, first_b_ + stage + first_b_row * sm90::kRowBytes, add);
  }

  // Waits for the product of one pass, and adds it to the sums.
  template <int Pass>
  __device__ __forceinline__ void add_scaled(float (&product)[kPassSums]) {
    constexpr int kFirst = Pass * kPassSums;
    const auto& scales = storage_.scales[cursor_.index];
    const int upper_row = warp_ * sm90::kWarpRows + warp::lane() / 4;
    const float row_scales[2] = {scales.a[upper_row], scales.a[upper_row + 8]};

    if constexpr (Shape::kWeightGradient) {
      add_with_column_scales<kFirst>(product, row_scales, scales.b + Pass * Shape::kPassColumns);
    } else {
      // Most of these are equal, and share a register. They are ready before the product is.
      float factors[kPassSums];
#pragma unroll
      for (int i = 0; i < kPassSums; ++i) {
        factors[i] = row_scales[i / 2 % 2] * scales.b[(kFirst + i) / 4 * 8 / Shape::kPartRows];
      }
      sm90::finish_products(product);
#pragma unroll
      for (int i = 0; i < kPassSums; ++i) sums_[kFirst + i] += product[i] * factors[i];
    }
  }

  // Each column has a scale of its own, so a sum takes two instructions, and the reads of registers limit the speed. An
  // operand that an instruction shares with the one before it is not read again. So the products of one row are scaled
  // in a run, and then those of one column are added in a run.
  template <int First>
  __device__ __forceinline__ void add_with_column_scales(float (&product)[kPassSums], const float (&row_scales)[2],
                                                         const float* column_scales) {
    // A lane holds squares of two rows and two columns, and takes this many at a time.
    constexpr int kSquares = 4, kBatchSums = 4 * kSquares;
    float2 pairs[kSquares];
    const auto load_pairs = [&](int first) {
#pragma unroll
      for (int i = 0; i < kSquares; ++i) {
        pairs[i] = reinterpret_cast<const float2*>(column_scales)[first + 4 * i + warp::lane() % 4];
      }
    };
    load_pairs(0);
    sm90::finish_products(product);
#pragma unroll
    for (int first = 0; first < kPassSums; first += kBatchSums) {
      if (first > 0) load_pairs(first);
      float scaled[kBatchSums];
#pragma unroll
      for (int row = 0; row < 2; ++row) {
#pragma unroll
        for (int i = 2 * row; i < kBatchSums; i += 4) {
          scaled[i] = product[first + i] * row_scales[row];
          scaled[i + 1] = product[first + i + 1] * row_scales[row];
        }
      }
      // ptxas would else scale all the products first, and spill. Stopping it in the second half too is slower.
      if (first < kPassSums / 2) sm90::stop_reordering();
#pragma unroll
      for (int i = 0; i < kBatchSums; i += 4) {
        float* const sums = sums_ + First + first + i;
        sums[0] = fmaf(scaled[i], pairs[i / 4].x, sums[0]);
        sums[2] = fmaf(scaled[i + 2], pairs[i / 4].x, sums[2]);
        sums[1] = fmaf(scaled[i + 1], pairs[i / 4].y, sums[1]);
        sums[3] = fmaf(scaled[i + 3], pairs[i / 4].y, sums[3]);
      }
    }
  }

  template <int Pass>
  __device__ __forceinline__ void write_pass() {
    writer_.template write<Pass * Shape::kPassColumns, Shape::kPassColumns>(sums_);
  }

  Storage<Config>& storage_;
  Writer<Config> writer_;
  const int warp_;
  const sm90::Operand<> first_a_;
  const sm90::Operand<> first_b_;
  Cursor<Config> cursor_;
  float sums_[Config::tile_n / 2] = {};
};

// Gives each warp of the block its role. The first warpgroup's warps call produce(their number).
template <class Config, class Produce>
__device__ __forceinline__ void run_roles(const Destination& destination, Storage<Config>& storage, Produce produce) {
  const int warp = warp::index();
  if (warp < sm90::kWarpgroupWarps) {
    if constexpr (Geometry<Config>::kConsumers == 2) sm90::keep_producer_registers();
    produce(warp);
  } else {
    if constexpr (Geometry<Config>::kConsumers == 2) sm90::take_consumer_registers();
    wait_for_earlier_kernels();
    Consumer<Config>(destination, storage, warp - sm90::kWarpgroupWarps).run();
  }
}

}  // namespace kernel_grid::grouped_gemm::slab
