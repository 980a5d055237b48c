// Shares the rows of a matrix among threads, in pieces that fit the first-level cache.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/runtime/device/host_device.h"
#include "kernels/runtime/host/parallel_for.h"

namespace kernel_grid::gguf {

// A whole number of blocks of every format.
inline constexpr int kPieceElements = 2048;

// Some tens of microseconds of work.
inline constexpr int64_t kElementsPerTask = 1 << 16;

// Calls body(row, first, count) for pieces of at most kPieceElements that cover the matrix, which is not empty.
template <class Body>
void for_each_piece(int64_t rows, int64_t width, int threads, Body body) {
  const int64_t pieces_per_row = ceil_div(width, kPieceElements);
  const auto task = [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t first = piece % pieces_per_row * kPieceElements;
      body(piece / pieces_per_row, first, static_cast<int>(std::min<int64_t>(kPieceElements, width - first)));
    }
  };
  parallel_for(rows * pieces_per_row, kElementsPerTask / std::min<int64_t>(width, kPieceElements), task, threads);
}

}  // namespace kernel_grid::gguf
