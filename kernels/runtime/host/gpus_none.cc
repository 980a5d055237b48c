#include "kernels/runtime/host/errors.h"
#include "kernels/runtime/host/gpus.h"

namespace kernel_grid {
namespace {

[[noreturn]] void refuse(int ordinal) {
  fail<RuntimeError>("got a tensor on cuda:", ordinal,
                     ", but this wheel was built for the CPU only; build it without --config=cpu");
}

}  // namespace

bool built_with_cuda() { return false; }

int device_count() { return 0; }

const Device& get_device(int ordinal) { refuse(ordinal); }

void check_cuda(int status, const char* action) {
  require<RuntimeError>(status == 0, "CUDA error ", status, " while ", action);
}

const Device& get_device(int ordinal, Stream) { refuse(ordinal); }

void shrink_clusters(int ordinal, Stream) { refuse(ordinal); }

bool is_cluster_refusal(int) { return false; }

const ContextCalls& context_calls() {
  static const ContextCalls calls{[]() -> void* { return nullptr; }, [] { return 0; }, refuse, [](void*) {}};
  return calls;
}

}  // namespace kernel_grid
