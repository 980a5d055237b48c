// Launches a kernel on the current device, with whatever opt-ins its configuration needs.
#pragma once

#include <cuda_runtime.h>

#include <atomic>
#include <utility>

// Returns the cudaError_t of `call` from the enclosing function, unless it is success.
#define KERNEL_GRID_CUDA_TRY(call)                                                                          \
  do {                                                                                                      \
    if (const cudaError_t cuda_try_status = (call); cuda_try_status != cudaSuccess) return cuda_try_status; \
  } while (false)

namespace kernel_grid {

struct LaunchConfig {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;  // dynamic
  cudaStream_t stream = nullptr;
  int cluster_size = 0;  // blocks along x; 0 launches without clusters
  // Lets the kernel start before the one ahead of it has ended (sm_90 and newer). It must then execute
  // `griddepcontrol.wait` before it touches global memory.
  bool dependent_launch = false;
};

// Lets `Kernel` use all of the current device's shared memory and, where there are clusters, the largest ones.
// Only the first call per kernel and device reaches the driver; a race repeats the same settings, which is harmless.
template <auto Kernel>
cudaError_t opt_in_once() {
  constexpr int kMaxDevices = 128;
  static std::atomic<bool> done[kMaxDevices];
  int ordinal = 0;
  KERNEL_GRID_CUDA_TRY(cudaGetDevice(&ordinal));
  if (ordinal < kMaxDevices && done[ordinal].load(std::memory_order_acquire)) return cudaSuccess;

  cudaFuncAttributes attributes;
  int shared_bytes = 0, has_clusters = 0;
  KERNEL_GRID_CUDA_TRY(cudaFuncGetAttributes(&attributes, Kernel));
  KERNEL_GRID_CUDA_TRY(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal));
  KERNEL_GRID_CUDA_TRY(cudaDeviceGetAttribute(&has_clusters, cudaDevAttrClusterLaunch, ordinal));
  shared_bytes -= static_cast<int>(attributes.sharedSizeBytes);
  KERNEL_GRID_CUDA_TRY(cudaFuncSetAttribute(Kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  if (has_clusters) {
    KERNEL_GRID_CUDA_TRY(cudaFuncSetAttribute(Kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  }
  if (ordinal < kMaxDevices) done[ordinal].store(true, std::memory_order_release);
  return cudaSuccess;
}

// A green context, a MIG slice or a consumer card may allow only small clusters. An ordinary launch is then refused
// with cudaErrorInvalidClusterSize, which does no harm. A captured one could fail much later, so this asks first.
template <auto Kernel>
cudaError_t check_captured_cluster(const cudaLaunchConfig_t& launch) {
  cudaStreamCaptureStatus capture;
  KERNEL_GRID_CUDA_TRY(cudaStreamIsCapturing(launch.stream, &capture));
  if (capture == cudaStreamCaptureStatusNone) return cudaSuccess;
  int clusters = 0;
  KERNEL_GRID_CUDA_TRY(cudaOccupancyMaxActiveClusters(&clusters, Kernel, &launch));
  return clusters > 0 ? cudaSuccess : cudaErrorInvalidClusterSize;
}

// An empty grid launches nothing.
template <auto Kernel, typename... Args>
[[nodiscard]] cudaError_t launch_kernel(const LaunchConfig& config, Args&&... args) {
  if (config.grid.x == 0 || config.grid.y == 0 || config.grid.z == 0) return cudaSuccess;
  if (config.shared_bytes > 0 || config.cluster_size > 0) KERNEL_GRID_CUDA_TRY(opt_in_once<Kernel>());

  cudaLaunchAttribute attributes[2];
  unsigned count = 0;
  if (config.cluster_size > 0) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {static_cast<unsigned>(config.cluster_size), 1, 1};
  }
  if (config.dependent_launch) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  const cudaLaunchConfig_t launch{config.grid, config.block, config.shared_bytes, config.stream, attributes, count};
  if (config.cluster_size > 1) KERNEL_GRID_CUDA_TRY(check_captured_cluster<Kernel>(launch));
  return cudaLaunchKernelEx(&launch, Kernel, std::forward<Args>(args)...);
}

}  // namespace kernel_grid
