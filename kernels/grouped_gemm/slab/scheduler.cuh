#pragma once

#include "kernels/grouped_gemm/gmm/groups.cuh"
#include "kernels/grouped_gemm/slab/storage.cuh"
#include "kernels/grouped_gemm/slab/tiling.h"

namespace kernel_grid::grouped_gemm::slab {

// A tile, with what only the producer needs.
struct Job {
  Tile tile;
  int group;
  bool shares_weights;  // with the other block of the cluster
  bool only_reader;     // No other tile needs these weights.
};

// Deals the units of all groups to the clusters in turn. A whole warp uses it.
//
// The warp looks at a window of 128 groups, four for each lane, so that most layers cost one wait for memory.
template <class Config>
class Scheduler {
  using Shape = Geometry<Config>;
  static constexpr int kLaneGroups = 4;
  static constexpr int kWindowGroups = kLanes * kLaneGroups;

 public:
  __device__ explicit Scheduler(const Args& args) : args_(args) {
    advance();
    Scheduler last = *this;
    while (last.advance()) {
    }
    // Where the weights' bandwidth is the limit, a last round of few clusters could not use all of it. So the rounds
    // are made equal, and the clusters that this leaves over stay idle.
    const unsigned units = last.end_unit();
    const unsigned cluster = blockIdx.x / Config::cluster;
    clusters_ = units == 0 ? 0 : ceil_div(units, ceil_div(units, gridDim.x / Config::cluster));
    unit_ = cluster < clusters_ ? cluster : units;
  }

  // This block's next job, or one with no k_blocks.
  __device__ Job next() {
    while (unit_ >= end_unit()) {
      if (!advance()) return {};
    }
    // Every lane walks its groups as if the unit were among them, and the right lane's answer counts.
    int index = 0, first_row = first_row_, rows = sizes_[0];
    unsigned first_unit = end_unit_ - lane_units();
#pragma unroll
    for (int i = 1; i < kLaneGroups; ++i) {
      if (const unsigned end = first_unit + tiling(rows).units(); unit_ >= end) {
        index = i, first_row += rows, rows = sizes_[i], first_unit = end;
      }
    }
    const int lane = __popc(__ballot_sync(kAllLanes, end_unit_ <= unit_));
    const int group = first_group_ + lane * kLaneGroups + warp::broadcast(index, lane);
    first_row = warp::broadcast(first_row, lane);
    rows = warp::broadcast(rows, lane);
    const TilePlace place = tiling(rows).place(unit_ - warp::broadcast(first_unit, lane), blockIdx.x % Config::cluster);
    unit_ += clusters_;

    const int row = place.row * Shape::kTileRows;
    const Tile tile{first_row + row, max(min(rows - row, Shape::kTileRows), 0),
                    static_cast<int>(place.column * Shape::kTileColumns), ceil_div(args_.depth, Shape::kTileDepth)};
    return {tile, group, place.shares_weights, rows <= Shape::kTileRows};
  }

 private:
  __device__ Tiling<Config::cluster, Config::band> tiling(unsigned rows) const {
    return {ceil_div(rows, Shape::kTileRows), ceil_div(static_cast<unsigned>(args_.c.columns), Shape::kTileColumns)};
  }

  __device__ unsigned end_unit() const { return warp::broadcast(end_unit_, kLanes - 1); }

  __device__ unsigned lane_units() const {
    unsigned units = 0;
#pragma unroll
    for (const int rows : sizes_) units += tiling(rows).units();
    return units;
  }

  // Moves to the first or the next window, and returns false if there is none.
  __device__ bool advance() {
    if (first_group_ + kWindowGroups >= args_.sizes.groups) return false;
    const int window_row = warp::broadcast(first_row_ + sizes_[0] + sizes_[1] + sizes_[2] + sizes_[3], kLanes - 1);
    first_group_ += kWindowGroups;

    int lane_rows = 0;
#pragma unroll
    for (int i = 0; i < kLaneGroups; ++i) {
      sizes_[i] = clamped_size(args_.sizes, first_group_ + warp::lane() * kLaneGroups + i, args_.rows);
    }
#pragma unroll
    for (const int rows : sizes_) lane_rows = capped_add(lane_rows, rows, args_.rows);
    const RowRange range = lay_out_lanes(lane_rows, window_row, args_.rows);
    first_row_ = range.begin;
    int room = range.size();
#pragma unroll
    for (int& rows : sizes_) rows = min(rows, room), room -= rows;
    end_unit_ = end_unit() + warp::inclusive_sum(lane_units());
    return true;
  }

  const Args& args_;
  unsigned unit_ = 0;
  unsigned clusters_ = 0;
  int first_group_ = -kWindowGroups;
  // These describe this lane's groups.
  int first_row_ = 0;
  int sizes_[kLaneGroups] = {};
  unsigned end_unit_ = 0;
};

}  // namespace kernel_grid::grouped_gemm::slab
