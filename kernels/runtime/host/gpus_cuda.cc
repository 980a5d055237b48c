#include <cuda_runtime_api.h>

#include <atomic>
#include <memory>

#include "kernels/runtime/grid/table.h"
#include "kernels/runtime/host/errors.h"
#include "kernels/runtime/host/gpus.h"

namespace kernel_grid {
namespace {

constexpr int kMaxDevices = 128;

Device query_device(int ordinal) {
  cudaDeviceProp properties;
  check_cuda(cudaGetDeviceProperties(&properties, ordinal), "reading the GPU's properties");
  Device device;
  device.compute_capability = properties.major * 10 + properties.minor;
  device.sm_count = properties.multiProcessorCount;
  device.shared_memory_per_block = static_cast<int>(properties.sharedMemPerBlockOptin);
  device.shared_memory_per_sm = static_cast<int>(properties.sharedMemPerMultiprocessor);
  device.name = properties.name;
  check_cuda(cudaDriverGetVersion(&device.driver_version), "reading the driver's version");
  return device;
}

}  // namespace

bool built_with_cuda() { return true; }

int device_count() {
  int driver = 0, count = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) return 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice) return 0;
  check_cuda(status, "counting GPUs");
  return count;
}

const Device& get_device(int ordinal) {
  static std::atomic<const Device*> cache[kMaxDevices];
  require(0 <= ordinal && ordinal < kMaxDevices, "a GPU's ordinal must be below ", kMaxDevices, ", got ", ordinal);
  const Device* device = cache[ordinal].load();
  if (device != nullptr) return *device;
  auto fresh = std::make_unique<Device>(query_device(ordinal));
  return cache[ordinal].compare_exchange_strong(device, fresh.get()) ? *fresh.release() : *device;
}

void check_cuda(int status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next, unrelated check would report it again
  const auto error = static_cast<cudaError_t>(status);
  if (error == cudaErrorInsufficientDriver || error == cudaErrorUnsupportedPtxVersion) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    throw RuntimeError(kernel_grid::unsupported_driver_message("this wheel", driver, CUDART_VERSION));
  }
  fail<RuntimeError>("CUDA error while ", action, ": ", cudaGetErrorString(error), " (", cudaGetErrorName(error), ")");
}

DeviceGuard::DeviceGuard(int ordinal) {
  int current = 0;
  check_cuda(cudaGetDevice(&current), "finding the current GPU");
  if (current == ordinal) return;
  check_cuda(cudaSetDevice(ordinal), "switching to the tensors' GPU");
  restore_ = current;
}

DeviceGuard::~DeviceGuard() {
  if (restore_ >= 0) cudaSetDevice(restore_);
}

}  // namespace kernel_grid
