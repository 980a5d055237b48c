// The Python suite compares this machine's best loops with an oracle. This ties the portable ones to them.
#include "kernels/gguf/cpu/floats.h"

#include <cmath>
#include <random>
#include <vector>

#include "tools/testing/check.h"

namespace kernel_grid::gguf {
namespace {

constexpr DType kFloatTypes[] = {DType::kFloat32, DType::kFloat16, DType::kBFloat16};

// Calls write(out, instructions), and returns the bits of its output as float32, with one pattern for all NaNs.
template <class Write>
std::vector<uint32_t> output_of(Write write, int count, DType dtype, InstructionSet instructions) {
  std::vector<float> out(count), widened(count);
  write(out.data(), instructions);
  convert_floats(out.data(), dtype, count, widened.data(), DType::kFloat32);
  std::vector<uint32_t> bits;
  for (const float value : widened) bits.push_back(std::isnan(value) ? ~0u : std::bit_cast<uint32_t>(value));
  return bits;
}

template <class Write>
bool loops_agree(Write write, int count, DType dtype) {
  return output_of(write, count, dtype, InstructionSet::kPortable) ==
         output_of(write, count, dtype, best_instruction_set());
}

TEST(portable_loop_expands_an_octet) {
  const Octet octet{0x07060504030201ff, 0.5f, 100.0f};
  std::vector<float> out(kOctetElements);
  expand_octets(&octet, 1, 3, out.data(), DType::kFloat32, InstructionSet::kPortable);
  CHECK(out == std::vector<float>{226, 99, 99.5, 100, 100.5, 101, 101.5, 102});
}

TEST(loops_agree_on_random_octets) {
  std::mt19937_64 random;
  const auto any_half = [&] { return to_float(Float16{static_cast<uint16_t>(random())}); };
  std::vector<Octet> octets;
  for (int i = 0; i < 20000; ++i) octets.push_back({random(), any_half(), i % 2 ? any_half() : -0.0f});
  for (const DType dtype : kFloatTypes) {
    const auto write = [&](void* out, InstructionSet set) {
      expand_octets(octets.data(), 20000, 128, out, dtype, set);
    };
    CHECK(loops_agree(write, 20000 * kOctetElements, dtype));
  }
}

TEST(loops_agree_on_random_unaligned_floats) {
  constexpr int kCount = 500003;
  std::mt19937 random;
  std::vector<uint8_t> bytes(1 + 4 * kCount);
  for (uint8_t& byte : bytes) byte = random();
  for (const DType from : kFloatTypes) {
    for (const DType to : kFloatTypes) {
      const auto write = [&](void* out, InstructionSet set) { convert_floats(&bytes[1], from, kCount, out, to, set); };
      CHECK(loops_agree(write, kCount, to));
    }
  }
}

}  // namespace
}  // namespace kernel_grid::gguf
