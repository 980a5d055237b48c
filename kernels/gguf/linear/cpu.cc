// Threads share the rows of W. Each decodes a piece of a row into its first-level cache, and multiplies it by a tile of
// tokens. One thread makes all of a sum, so the result does not depend on their number.
#include "kernels/gguf/linear/cpu.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/gguf/cpu/block_dot.h"
#include "kernels/gguf/cpu/dot.h"
#include "kernels/gguf/cpu/pieces.h"
#include "kernels/gguf/cpu/team.h"

namespace kernel_grid::gguf {
namespace {

// Tokens that have the same expert.
using Tile = std::span<const int>;

// `order` gets the tokens, sorted by expert.
std::vector<Tile> make_tiles(const Product& product, std::vector<int>& order) {
  order.resize(product.tokens);
  std::iota(order.begin(), order.end(), 0);
  const auto expert = [&](int token) { return product.expert_of(token); };
  if (product.ids.data) std::ranges::stable_sort(order, {}, expert);
  std::vector<Tile> tiles;
  for (Tile rest = order; !rest.empty(); rest = rest.subspan(tiles.back().size())) {
    size_t size = 1;
    while (size < std::min<size_t>(rest.size(), kCpuTileTokens) && expert(rest[size]) == expert(rest[0])) ++size;
    tiles.push_back(rest.first(size));
  }
  return tiles;
}

// `product.x` is float32 here, whatever the dtype of the output.
void multiply_rows(const Product& product, const QType& qtype, Tile tile, int begin, int end,
                   InstructionSet instructions) {
  const int expert = product.expert_of(tile[0]), tokens = tile.size();
  const int inputs = expert < product.experts ? product.inputs : 0;
  const float* x[kCpuTileTokens];
  for (int t = 0; t < tokens; ++t) {
    x[t] = static_cast<const float*>(product.x) + tile[t] / product.tokens_per_x_row * product.x_stride;
  }
  const int64_t piece_bytes = qtype.bytes_of(kPieceElements);
  const AnyFloats out{product.out, product.dtype};
  // Calls add(blocks, first, count) for each piece of a row.
  const auto for_each_piece = [&](int row, auto add) {
    int64_t offset = expert * product.expert_stride + row * product.data_stride;
    for (int first = 0; first < inputs; first += kPieceElements, offset += piece_bytes) {
      add(product.data + offset, first, std::min(kPieceElements, inputs - first));
    }
  };

  if (const BlockDot dot = tokens == 1 ? find_block_dot(qtype.id, instructions) : nullptr) {
    for (int row = begin; row < end; ++row) {
      float sum = 0;
      for_each_piece(row,
                     [&](const uint8_t* blocks, int first, int count) { sum += dot(blocks, count, x[0] + first); });
      out.store(int64_t{tile[0]} * product.outputs + row, sum + product.bias_of(row));
    }
    return;
  }
  for (int row = begin; row < end; ++row) {
    float sums[kCpuTileTokens];
    std::fill_n(sums, tokens, 0.0f);
    for_each_piece(row, [&](const uint8_t* blocks, int first, int count) {
      alignas(32) float weights[kPieceElements];
      qtype.decode_piece(blocks, count, weights, DType::kFloat32);
      add_dots(weights, count, x, first, tokens, sums, instructions);
    });
    const float bias = product.bias_of(row);
    for (int t = 0; t < tokens; ++t) out.store(int64_t{tile[t]} * product.outputs + row, sums[t] + bias);
  }
}

}  // namespace

void multiply_on_cpu(const Product& given, const QType& qtype, float* widened, int threads,
                     InstructionSet instructions) {
  Product product = given;
  if (given.dtype != DType::kFloat32) {
    for (int64_t row = 0; row < given.tokens / given.tokens_per_x_row; ++row) {
      convert_floats(static_cast<const uint16_t*>(given.x) + row * given.x_stride, given.dtype, given.inputs,
                     widened + row * given.inputs, DType::kFloat32, instructions);
    }
    product.x = widened;
    product.x_stride = given.inputs;
  }

  std::vector<int> order;
  const std::vector<Tile> tiles = make_tiles(product, order);
  constexpr int kWeightsPerTask = 1 << 14;  // some microseconds of work: the matrices of a small model take only tens
  const auto task = [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int first = begin % product.outputs, count = std::min<int64_t>(product.outputs - first, end - begin);
      multiply_rows(product, qtype, tiles[begin / product.outputs], first, first + count, instructions);
      begin += count;
    }
  };
  parallel_for_in_team(tiles.size() * product.outputs, kWeightsPerTask / std::max(product.inputs, 1), task, threads);
}

}  // namespace kernel_grid::gguf
