#pragma once

#include <cstdint>

namespace saxpy {

struct Args {
  float a;
  const float* x;
  float* y;
  int64_t count;
};

}  // namespace saxpy
