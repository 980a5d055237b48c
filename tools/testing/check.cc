#include "tools/testing/check.h"

#include <cstdio>
#include <exception>
#include <string>
#include <utility>
#include <vector>

namespace check {
namespace {

// Not a std::exception, so that the code under test cannot catch it by accident.
struct Failure {
  std::string message;
};

std::vector<std::pair<const char*, void (*)()>>& tests() {
  static std::vector<std::pair<const char*, void (*)()>> all;
  return all;
}

bool passes(const char* name, void (*body)()) {
  try {
    body();
    return true;
  } catch (const Failure& failure) {
    std::printf("FAILED %s: %s\n", name, failure.message.c_str());
  } catch (const std::exception& error) {
    std::printf("FAILED %s: unexpected exception: %s\n", name, error.what());
  }
  return false;
}

}  // namespace

bool add_test(const char* name, void (*body)()) {
  tests().emplace_back(name, body);
  return true;
}

void fail(const char* file, int line, std::string_view what) {
  throw Failure{std::string(file) + ":" + std::to_string(line) + ": " + std::string(what)};
}

}  // namespace check

int main() {
  int passed = 0;
  int failed = 0;
  for (const auto& [name, body] : check::tests()) ++(check::passes(name, body) ? passed : failed);
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed == 0 && passed > 0 ? 0 : 1;
}
