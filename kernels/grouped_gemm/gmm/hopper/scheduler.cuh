#pragma once

#include "kernels/grouped_gemm/gmm/groups.cuh"
#include "kernels/grouped_gemm/gmm/hopper/storage.cuh"

namespace kernel_grid::grouped_gemm::hopper {

// A tile, with what only the producer needs.
struct Job {
  Tile tile;
  int first_row;
  bool multicast;
};

// Turns tickets, which number the units of all groups in order, into tiles. Used by a whole warp.
// Tickets only grow, so the group sizes are read once, 32 at a time.
template <class Config>
class Scheduler {
 public:
  __device__ Scheduler(const Matrices& matrices, const GroupSizes& sizes) : matrices_(matrices), sizes_(sizes) {}

  __device__ Job find(int ticket, int block) {
    while (ticket >= __shfl_sync(kAllLanes, end_ticket_, kLanes - 1)) {
      if (!window_.advance(sizes_, matrices_.rows)) return {};
      const int units = window_.group() < sizes_.groups ? tiling(window_.rows.size()).units() : 0;
      end_ticket_ = __shfl_sync(kAllLanes, end_ticket_, kLanes - 1) + warp::inclusive_sum(units);
    }
    const int lane = __popc(__ballot_sync(kAllLanes, end_ticket_ <= ticket));
    const int group = window_.first_group + lane;
    const int first_row = __shfl_sync(kAllLanes, window_.rows.begin, lane);
    const int rows = __shfl_sync(kAllLanes, window_.rows.size(), lane);
    const int first_ticket = __shfl_sync(kAllLanes, end_ticket_, lane) - tiling(rows).units();
    const auto [m, n, extent, multicast] = tiling(rows).place(ticket - first_ticket, block);

    if constexpr (kRaggedK<Config>) {
      // An empty group gets one block of padding, which makes its product exactly zero.
      const int k_blocks = max(divide_up(rows, kTileK), 1);
      return {{group, m, n, extent, k_blocks, k_blocks * kTileK - rows}, first_row, multicast};
    } else {
      const int k_blocks = divide_up(matrices_.a_columns, kTileK);
      return {{group, m, first_row + n, extent, k_blocks, 0}, first_row, multicast};
    }
  }

 private:
  __device__ Tiling<Config::tile_n, Config::n_step, Config::band> tiling(int rows) const {
    if constexpr (kRaggedK<Config>) return {matrices_.a_columns, matrices_.c_columns};
    return {kSwiglu<Config> ? 2 * matrices_.c_columns : matrices_.c_columns, rows};
  }

  const Matrices& matrices_;
  const GroupSizes& sizes_;
  GroupWindow window_;
  int end_ticket_ = 0;  // one past the last ticket of this lane's group
};

}  // namespace kernel_grid::grouped_gemm::hopper
