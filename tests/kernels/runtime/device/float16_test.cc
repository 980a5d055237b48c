#include "kernels/runtime/device/float16.h"

#include <cmath>

#include "tools/testing/check.h"

namespace kernel_grid {
namespace {

// Checks every finite value against the format's definition, and the rounding on both sides of every midpoint.
template <typename T>
void check_format(int mantissa_bits, int bias, uint16_t infinity) {
  const auto value_of = [&](int bits) {
    const int exponent = bits >> mantissa_bits, mantissa = bits % (1 << mantissa_bits);
    return exponent == 0 ? std::ldexp(mantissa, 1 - bias - mantissa_bits)
                         : std::ldexp(mantissa + (1 << mantissa_bits), exponent - bias - mantissa_bits);
  };
  for (uint16_t bits = 0; bits < infinity; ++bits) {
    const auto value = static_cast<float>(value_of(bits));
    const auto midpoint = static_cast<float>((value_of(bits) + value_of(bits + 1)) / 2);
    CHECK(to_float(T{bits}) == value);
    CHECK(to_float(T{static_cast<uint16_t>(bits | 0x8000)}) == -value);
    CHECK(from_float<T>(-value).bits == (bits | 0x8000));
    CHECK(from_float<T>(std::nextafter(midpoint, 0.0f)).bits == bits);
    CHECK(from_float<T>(midpoint).bits == bits + bits % 2);
    CHECK(from_float<T>(std::nextafter(midpoint, INFINITY)).bits == bits + 1);
  }
  CHECK(to_float(T{infinity}) == INFINITY);
  CHECK(from_float<T>(INFINITY).bits == infinity);
  for (const uint32_t nan : {0x7F800001u, 0xFFFFFFFFu})
    CHECK(std::isnan(to_float(from_float<T>(std::bit_cast<float>(nan)))));
}

TEST(float16) { check_format<Float16>(10, 15, 0x7C00); }

TEST(bfloat16) { check_format<BFloat16>(7, 127, 0x7F80); }

}  // namespace
}  // namespace kernel_grid
