#include "kernels/runtime/host/parallel_for.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tools/testing/check.h"

namespace kernel_grid {
namespace {

bool covers_once(int64_t count, int64_t grain, int threads) {
  std::vector<std::atomic<int>> visits(count);
  const auto visit = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) visits[i] += begin % grain == 0 ? 1 : 2;
  };
  parallel_for(count, grain, visit, threads);
  return std::ranges::all_of(visits, [](const std::atomic<int>& each) { return each == 1; });
}

// Ends only if three threads are in the loop at once.
void meet() {
  std::latch everyone(3);
  parallel_for(3, 1, [&](int64_t, int64_t) { everyone.arrive_and_wait(); }, 3);
}

TEST(ranges_cover_everything_once) {
  for (const int count : {0, 1, 7, 64, 1001}) {
    for (const int grain : {1, 8, 5000}) {
      for (const int threads : {1, 2, 5}) CHECK(covers_once(count, grain, threads));
    }
  }
}

TEST(loops_nest_and_run_side_by_side) {
  std::atomic<int> right = 0;
  const auto nested = [&] {
    parallel_for(50, 1, [&](int64_t begin, int64_t end) { right += covers_once(100, 1, 3) * (end - begin); }, 3);
  };
  std::thread other(nested);
  nested();
  other.join();
  CHECK(right == 100);
}

TEST(an_exception_reaches_the_caller) {
  const auto fail_last = [](int64_t, int64_t end) {
    if (end == 100) throw std::runtime_error("last range");
  };
  CHECK_THROWS(parallel_for(100, 1, fail_last, 4), std::runtime_error, "last range");
  CHECK(covers_once(100, 1, 4));
}

TEST(a_forked_child_gets_threads_of_its_own) {
  meet();
  if (fork() == 0) {
    alarm(60);
    meet();
    _exit(0);
  }
  int status = -1;
  wait(&status);
  CHECK(status == 0);
}

}  // namespace
}  // namespace kernel_grid
