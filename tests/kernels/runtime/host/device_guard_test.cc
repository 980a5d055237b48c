#include "kernels/runtime/host/device_guard.h"

#include <set>

#include "tools/testing/check.h"

namespace kernel_grid {
namespace {

// A stub of the driver, in which entering a GPU makes its primary context, as cudaSetDevice does.
struct Context {
  int ordinal;
};
Context primary[] = {{0}, {1}}, green_on_0{0};
Context* current = nullptr;
std::set<int> gpus_with_contexts;

const ContextCalls kStub{
    .current = []() -> void* { return current; },
    .current_ordinal = [] { return current->ordinal; },
    .enter =
        [](int ordinal) {
          gpus_with_contexts.insert(ordinal);
          current = &primary[ordinal];
        },
    .restore = [](void* context) { current = static_cast<Context*>(context); },
};

// Returns the context that a launch inside the guard would use.
Context* work_on(int ordinal, Context* start) {
  current = start;
  gpus_with_contexts.clear();
  const DeviceGuard guard(ordinal, kStub);
  return current;
}

TEST(a_thread_without_a_context_gets_none_on_gpu_0) {
  CHECK(work_on(1, nullptr) == &primary[1]);
  CHECK(gpus_with_contexts == std::set{1});
  CHECK(current == nullptr);
}

TEST(a_thread_without_a_context_keeps_that_of_gpu_0_once_it_works_there) {
  CHECK(work_on(0, nullptr) == &primary[0] && current == &primary[0]);
}

TEST(the_context_of_another_gpu_comes_back) {
  for (Context* start : {&primary[0], &green_on_0}) {
    CHECK(work_on(1, start) == &primary[1]);
    CHECK(current == start);
  }
}

TEST(a_green_context_on_the_right_gpu_stays) {
  CHECK(work_on(0, &green_on_0) == &green_on_0);
  CHECK(gpus_with_contexts.empty() && current == &green_on_0);
}

}  // namespace
}  // namespace kernel_grid
