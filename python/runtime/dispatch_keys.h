// Reads the set of dispatch keys that torch has switched on for this thread, without a call into torch.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "python/runtime/object.h"

namespace kernel_grid::python {

// The set is a private variable of libc10, so `watch` first proves that each key shows in it as expected.
class DispatchKeys {
 public:
  // `native` is torch._C. The result is empty if this torch keeps its keys in another way.
  static std::optional<DispatchKeys> watch(const Object& native, std::initializer_list<const char*> names);

  bool any_is_on() const;

 private:
  explicit DispatchKeys(uint64_t bits) : bits_(bits) {}
  uint64_t bits_;
};

}  // namespace kernel_grid::python
