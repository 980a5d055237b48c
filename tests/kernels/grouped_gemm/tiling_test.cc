#include "kernels/grouped_gemm/gmm/hopper/tiling.h"

#include <algorithm>
#include <vector>

#include "tools/testing/check.h"

using namespace kernel_grid::grouped_gemm::hopper;

// Every column of every strip along m belongs to exactly one tile, and a multicast pair agrees on n.
template <int Step>
static void check_cover(int m_size, int n_size) {
  const Tiling<256, Step, 8> tiling{m_size, n_size};
  std::vector<int> owners(divide_up(m_size, kTileM) * n_size);
  for (int unit = 0; unit < tiling.units(); ++unit) {
    const TilePlace first = tiling.place(unit, 0), second = tiling.place(unit, 1);
    CHECK(first.multicast == second.multicast);
    CHECK(!first.multicast || (first.n == second.n && first.extent == second.extent));
    for (const TilePlace& tile : {first, second}) {
      CHECK(tile.m % kTileM == 0 && tile.m < m_size);
      CHECK(tile.extent >= 0 && tile.extent <= 256 && tile.n + tile.extent <= n_size);
      // Only a group's last tile may end inside a step: the weight gradient stores whole boxes.
      CHECK(tile.extent % Step == 0 || tile.n + tile.extent == n_size);
      for (int n = tile.n; n < tile.n + tile.extent; ++n) ++owners[tile.m / kTileM * n_size + n];
    }
  }
  CHECK(std::ranges::all_of(owners, [](int count) { return count == 1; }));
}

TEST(tiles_cover_the_product_once) {
  for (const int m_size : {8, 128, 136, 256, 264, 1408}) {
    for (int n_size = 0; n_size < 5000; n_size += n_size < 600 ? 1 : 37) {
      check_cover<16>(m_size, n_size);
      check_cover<64>(m_size, n_size);
    }
  }
}

TEST(a_ragged_group_is_cut_evenly) {
  const Tiling<256, 16, 8> tiling{256, 520};
  CHECK(tiling.units() == 3);
  CHECK(tiling.place(0, 0).extent == 176 && tiling.place(2, 0).extent == 168);
}

TEST(the_largest_group_does_not_overflow) {
  const Tiling<256, 16, 8> tiling{8, (1 << 30) + ((1 << 30) - 1024)};
  const TilePlace last = tiling.place(tiling.units() - 1, 1);
  CHECK(last.n + last.extent == tiling.n_size);
}
