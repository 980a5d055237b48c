// The errors that a binding turns into Python's exceptions of the same names.
#pragma once

#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace kernel_grid {

// An argument of the wrong kind or dtype.
struct TypeError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// An argument of the right kind with a wrong value, shape, layout or device.
struct ValueError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// A failure that is not the arguments' fault, such as a CUDA error or a GPU that the build cannot serve.
struct RuntimeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Concatenates strings, numbers, and anything that has a `to_string` in its own namespace.
template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text](const auto& part) {
    if constexpr (std::is_convertible_v<decltype(part), std::string_view>) {
      text += part;
    } else if constexpr (std::is_floating_point_v<std::remove_cvref_t<decltype(part)>>) {
      char digits[32];
      std::snprintf(digits, sizeof(digits), "%g", static_cast<double>(part));
      text += digits;
    } else {
      using std::to_string;
      text += to_string(part);
    }
  };
  (append(parts), ...);
  return text;
}

template <typename Error, typename... Parts>
[[noreturn]] __attribute__((cold, noinline)) void fail(const Parts&... parts) {
  throw Error(concat(parts...));
}

// The message is put together only on failure, so pass its parts as they are rather than as strings.
template <typename Error = ValueError, typename... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) fail<Error>(parts...);
}

}  // namespace kernel_grid
