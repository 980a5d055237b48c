#include "kernels/gguf/rmsnorm/cpu.h"

#include <cmath>

#include "kernels/gguf/cpu/dot.h"
#include "kernels/gguf/cpu/pieces.h"

namespace kernel_grid::gguf {
namespace {

void normalize_row(const RmsNormArgs& args, DType dtype, int64_t row) {
  const int element_bytes = size_of(dtype);
  float values[kPieceElements], weights[kPieceElements];
  const auto for_each_piece = [&](auto body) {
    for (int64_t first = 0; first < args.width; first += kPieceElements) {
      const int count = std::min<int64_t>(kPieceElements, args.width - first);
      convert_floats(static_cast<const char*>(args.x) + (row * args.x_stride + first) * element_bytes, dtype, count,
                     values, DType::kFloat32);
      body(first, count);
    }
  };

  float squares = 0;
  const float* const piece = values;
  for_each_piece([&](int64_t, int count) { add_dots(piece, count, &piece, 0, 1, &squares, best_instruction_set()); });
  const float scale = 1 / std::sqrt(squares / args.width + args.eps);
  for_each_piece([&](int64_t first, int count) {
    convert_floats(static_cast<const char*>(args.weight) + first * size_of(args.weight_dtype), args.weight_dtype, count,
                   weights, DType::kFloat32);
    for (int i = 0; i < count; ++i) values[i] = values[i] * scale * weights[i];
    convert_floats(values, DType::kFloat32, count,
                   static_cast<char*>(args.out) + (row * args.width + first) * element_bytes, dtype);
  });
}

}  // namespace

void rmsnorm_on_cpu(const RmsNormArgs& args, DType dtype, int threads) {
  const auto task = [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) normalize_row(args, dtype, row);
  };
  parallel_for(args.rows, kElementsPerTask / args.width, task, threads);
}

}  // namespace kernel_grid::gguf
