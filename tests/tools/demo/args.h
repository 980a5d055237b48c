#pragma once

namespace demo {

enum class Order { kRising, kFalling };

struct Args {
  void* out;
  int count;
};

}  // namespace demo
