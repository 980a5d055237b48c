// Assertions for C++ tests. The library supplies main(), which runs every TEST and fails if there is none.
#pragma once

#include <string_view>

namespace check {

bool add_test(const char* name, void (*body)());
[[noreturn]] void fail(const char* file, int line, std::string_view what);

}  // namespace check

#define TEST(name)                                                        \
  static void test_##name();                                              \
  static const bool added_##name = ::check::add_test(#name, test_##name); \
  static void test_##name()

#define CHECK(...) ((__VA_ARGS__) ? void() : ::check::fail(__FILE__, __LINE__, #__VA_ARGS__))

// The expression must throw an `Error` whose message contains `text`.
#define CHECK_THROWS(expression, Error, text)                                         \
  do {                                                                                \
    try {                                                                             \
      static_cast<void>(expression);                                                  \
    } catch (const Error& error) {                                                    \
      if (std::string_view(error.what()).find(text) != std::string_view::npos) break; \
      ::check::fail(__FILE__, __LINE__, error.what());                                \
    }                                                                                 \
    ::check::fail(__FILE__, __LINE__, #expression " did not throw");                  \
  } while (false)
