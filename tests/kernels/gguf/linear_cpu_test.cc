// The Python suite runs only this machine's best loops. This forces the others too, down to the portable ones.
#include <cmath>
#include <random>
#include <vector>

#include "kernels/gguf/cpu/pieces.h"
#include "kernels/gguf/linear/cpu.h"
#include "tools/testing/check.h"

namespace kernel_grid::gguf {
namespace {

constexpr int kOutputs = 19;

// Random blocks whose values are of a moderate size.
struct Matrix {
  std::vector<uint8_t> bytes;
  std::vector<float> values;

  Matrix(const QType& qtype, int elements) : bytes(qtype.bytes_of(elements)), values(elements) {
    std::mt19937 random;
    for (int first = 0; first < elements; first += qtype.block_elements) {
      const std::span block(&bytes[qtype.bytes_of(first)], qtype.block_bytes);
      const std::span decoded(&values[first], qtype.block_elements);
      do {
        for (uint8_t& byte : block) byte = random();
        qtype.decode_piece(block.data(), qtype.block_elements, decoded.data(), DType::kFloat32);
      } while (!std::ranges::all_of(decoded, [](float value) { return std::abs(value) < 1000; }));
    }
  }
};

double relative_error(const std::vector<float>& out, const std::vector<float>& x, const Matrix& matrix, int inputs) {
  double errors = 0, squares = 0;
  for (size_t i = 0; i < out.size(); ++i) {
    double exact = 0;
    for (int k = 0; k < inputs; ++k)
      exact += double{x[i / kOutputs * inputs + k]} * matrix.values[i % kOutputs * inputs + k];
    errors += (out[i] - exact) * (out[i] - exact);
    squares += exact * exact;
  }
  return std::sqrt(errors / squares);
}

TEST(every_format_is_accurate_with_every_instruction_set_and_any_number_of_threads) {
  for (const QType& qtype : all_qtypes()) {
    const int inputs = kPieceElements + 3 * qtype.block_elements;
    const Matrix matrix(qtype, kOutputs * inputs);
    for (const int tokens : {1, 7, kCpuTileTokens + 1}) {
      std::vector<float> x(tokens * inputs);
      for (size_t i = 0; i < x.size(); ++i) x[i] = std::sin(0.7f * i);
      const auto multiply = [&](int threads, InstructionSet instructions) {
        std::vector<float> out(tokens * kOutputs, NAN);
        const Product product{.x = x.data(),
                              .x_stride = inputs,
                              .data = matrix.bytes.data(),
                              .data_stride = qtype.bytes_of(inputs),
                              .out = out.data(),
                              .tokens = tokens,
                              .outputs = kOutputs,
                              .inputs = inputs};
        multiply_on_cpu(product, qtype, nullptr, threads, instructions);
        return out;
      };
      for (const InstructionSet instructions :
           {InstructionSet::kPortable, InstructionSet::kAvx2, InstructionSet::kAvx512}) {
        if (instructions > best_instruction_set()) continue;
        const std::vector<float> out = multiply(1, instructions);
        CHECK(relative_error(out, x, matrix, inputs) < 1e-5);
        CHECK(out == multiply(3, instructions));
      }
    }
  }
}

}  // namespace
}  // namespace kernel_grid::gguf
