// The one CPU parallel loop. It uses no OpenMP, so it cannot clash with a framework's copy, and it works after fork().
#pragma once

#include <cstdint>
#include <functional>

namespace kernel_grid {

// OMP_NUM_THREADS if that is set, else the number of cores that this process may run on.
int default_thread_count();

// Calls body(begin, end) on disjoint ranges that cover [0, count), on at most `max_threads` threads, the caller's
// among them. Every range starts at a multiple of `grain`; choose one worth some tens of microseconds. Returns when
// all have ended, and rethrows the first exception. It may be nested, and called from several threads at once.
void parallel_for(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body,
                  int max_threads = default_thread_count());

}  // namespace kernel_grid
