#include "kernels/gguf/cpu/team.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "kernels/runtime/device/host_device.h"
#include "kernels/runtime/host/parallel_for.h"

namespace kernel_grid::gguf {
namespace {

// What GCC compiles `omp parallel` to. The runtimes of LLVM and Intel have it too.
using RunInTeam = void (*)(void (*work)(void*), void* argument, unsigned threads, unsigned flags);

// OpenMP's threads do not survive a fork, and a child would wait for them forever.
bool is_forked = [] {
  pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  return false;
}();

// Null if the process has no OpenMP that can be used. The first call comes with tensors, so their framework is loaded.
RunInTeam find_team() {
  if (is_forked) return nullptr;
  static const auto found = reinterpret_cast<RunInTeam>(dlsym(RTLD_DEFAULT, "GOMP_parallel"));
  return found;
}

struct Loop {
  const std::function<void(int64_t, int64_t)>& body;
  const int64_t count;
  const int64_t step;
  std::atomic<int64_t> next{0};

  void work() {
    for (int64_t begin; (begin = next.fetch_add(step)) < count;) body(begin, std::min(begin + step, count));
  }
};

}  // namespace

void parallel_for_in_team(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body,
                          int threads) {
  grain = std::max<int64_t>(grain, 1);
  const RunInTeam run = threads > 1 && count > grain ? find_team() : nullptr;
  if (!run) return parallel_for(count, grain, body, threads);

  // A few ranges for each thread even out their speeds. All threads are asked for even if some get no range, because
  // OpenMP ends those that a smaller team leaves out.
  constexpr int kRangesPerThread = 8;
  Loop loop{body, count, round_up(ceil_div(count, int64_t{threads} * kRangesPerThread), grain)};
  run([](void* loop) { static_cast<Loop*>(loop)->work(); }, &loop, threads, 0);
}

}  // namespace kernel_grid::gguf
