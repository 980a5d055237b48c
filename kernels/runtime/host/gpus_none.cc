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

DeviceGuard::DeviceGuard(int ordinal) { refuse(ordinal); }

DeviceGuard::~DeviceGuard() = default;

}  // namespace kernel_grid
