// The GPUs of this machine. No CUDA header is needed to use this, and in a build without CUDA every call that needs
// a GPU throws a RuntimeError that says so.
#pragma once

#include "kernels/runtime/host/device.h"

namespace kernel_grid {

bool built_with_cuda();

// Zero when there is no driver or no GPU. Throws when the driver is too old.
int device_count();

// Asks the driver once per ordinal. The reference stays valid.
const Device& get_device(int ordinal);

// Throws a RuntimeError unless `status`, a cudaError_t, is success. `action` completes "CUDA error while ...".
void check_cuda(int status, const char* action);

// Makes a GPU current for this thread, until the end of the scope.
class DeviceGuard {
 public:
  explicit DeviceGuard(int ordinal);
  ~DeviceGuard();
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  int restore_ = -1;
};

}  // namespace kernel_grid
