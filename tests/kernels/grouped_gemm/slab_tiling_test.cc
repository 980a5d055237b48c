#include <vector>

#include "kernels/grouped_gemm/slab/tiling.h"
#include "tools/testing/check.h"

namespace kernel_grid::grouped_gemm::slab {
namespace {

template <int ClusterBlocks>
void check_tiling(unsigned rows, unsigned columns) {
  const Tiling<ClusterBlocks, 16> tiling{rows, columns};
  CHECK(tiling.units() == ceil_div(rows * columns, ClusterBlocks));
  std::vector<int> visits(rows * columns);
  for (unsigned unit = 0; unit < tiling.units(); ++unit) {
    const TilePlace first = tiling.place(unit, 0), last = tiling.place(unit, ClusterBlocks - 1);
    for (int block = 0; block < ClusterBlocks; ++block) {
      const TilePlace place = tiling.place(unit, block);
      CHECK(place.column < columns);
      if (place.row < rows) ++visits[place.row * columns + place.column];
    }
    // A block that waited for weights which the other does not send would hang.
    CHECK(first.shares_weights == last.shares_weights);
    CHECK(first.shares_weights == (ClusterBlocks == 2 && first.column == last.column && last.row < rows));
  }
  CHECK(visits == std::vector<int>(rows * columns, 1));
}

TEST(every_tile_is_in_one_unit) {
  for (unsigned rows = 0; rows < 70; ++rows) {
    for (unsigned columns = 1; columns < 8; ++columns) {
      check_tiling<1>(rows, columns);
      check_tiling<2>(rows, columns);
    }
  }
}

TEST(a_band_ends_before_the_next_begins) {
  const Tiling<2, 16> tiling{32, 10};
  for (unsigned unit = 0; unit < tiling.units(); ++unit) CHECK((tiling.place(unit, 1).row < 16) == (unit < 16 * 5));
}

}  // namespace
}  // namespace kernel_grid::grouped_gemm::slab
