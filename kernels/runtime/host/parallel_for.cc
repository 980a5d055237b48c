#include "kernels/runtime/host/parallel_for.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid {
namespace {

// More ranges than threads, so that uneven work and late starters even out.
constexpr int kRangesPerThread = 8;

struct Loop {
  const std::function<void(int64_t, int64_t)>& body;
  const int64_t count;
  const int64_t step;
  std::atomic<int64_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error{};
  std::atomic<int> helpers{0};  // workers inside `work`; written under the pool's mutex

  void work() noexcept {
    try {
      for (int64_t begin; !failed && (begin = next.fetch_add(step)) < count;) {
        body(begin, std::min(begin + step, count));
      }
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

// Waking a sleeping thread can take longer than a whole loop, so a thread polls for a while before it sleeps.
template <typename Condition>
void poll_briefly(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!condition() && std::chrono::steady_clock::now() < deadline) continue;
}

// The caller works on its own loop and only invites workers to help, so a loop ends even if none comes.
class Pool {
 public:
  void run(Loop& loop, int helpers) {
    std::unique_lock lock = acquire();
    grow(helpers);
    invitations_.insert(invitations_.end(), helpers, &loop);
    pending_ = true;
    lock.unlock();
    invited_.notify_one();
    loop.work();

    lock = acquire();
    std::erase(invitations_, &loop);
    pending_ = !invitations_.empty();
    lock.unlock();
    poll_briefly([&] { return loop.helpers == 0; });
    if (loop.helpers == 0) return;
    lock = acquire();
    left_.wait(lock, [&] { return loop.helpers == 0; });
  }

 private:
  std::unique_lock<std::mutex> acquire() {
    std::unique_lock lock(mutex_, std::defer_lock);
    poll_briefly([&] { return lock.try_lock(); });
    if (!lock) lock.lock();
    return lock;
  }

  void grow(int workers) {
    try {
      for (; workers_ < workers; ++workers_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // The process may start no more threads; those that it has will do.
    }
  }

  void serve() {
    for (;;) {
      poll_briefly([&] { return pending_.load(); });
      std::unique_lock lock = acquire();
      invited_.wait(lock, [&] { return pending_.load(); });
      Loop& loop = *invitations_.back();
      invitations_.pop_back();
      pending_ = !invitations_.empty();
      ++loop.helpers;
      lock.unlock();
      // Each worker wakes two more, which keeps that cost off the caller.
      for (int i = 0; i < 2 && pending_; ++i) invited_.notify_one();
      loop.work();

      lock = acquire();
      if (--loop.helpers == 0) left_.notify_all();  // the loop may be gone once it is decremented
    }
  }

  std::mutex mutex_;
  std::condition_variable invited_;
  std::condition_variable left_;
  std::vector<Loop*> invitations_;
  std::atomic<bool> pending_ = false;  // whether there are invitations; written under the mutex
  int workers_ = 0;
};

// Never destroyed, as its workers never end. A forked child has none of them and may inherit a held mutex, so it
// abandons the pool for a new one. This is set up at load time because a lazy guard could itself be held at a fork.
Pool* pool = [] {
  pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
  return new Pool;
}();

}  // namespace

int default_thread_count() {
  if (const char* text = std::getenv("OMP_NUM_THREADS"); text != nullptr && std::atoi(text) > 0) return std::atoi(text);
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::max(1u, std::thread::hardware_concurrency()));
}

void parallel_for(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body, int max_threads) {
  if (count <= 0) return;
  grain = std::clamp<int64_t>(grain, 1, count);
  const int64_t grains = ceil_div(count, grain);
  const int64_t threads = std::min<int64_t>(max_threads, grains);
  if (threads <= 1) return body(0, count);

  Loop loop{body, count, ceil_div(grains, threads * kRangesPerThread) * grain};
  pool->run(loop, static_cast<int>(threads - 1));
  if (loop.error) std::rethrow_exception(loop.error);
}

}  // namespace kernel_grid
