// What a planner may know of a GPU. It is plain data, so that tests can plan for any GPU without having one.
#pragma once

#include <string>

namespace kernel_grid {

struct Device {
  int compute_capability = 0;  // major * 10 + minor: 90 on an H100
  int sm_count = 0;  // those that the current stream may use, which in a green context are fewer than the card has
  int shared_memory_per_block = 0;  // bytes, with the opt-in
  int shared_memory_per_sm = 0;     // bytes
  std::string name;
  int driver_version = 0;  // the newest CUDA that the driver supports, as 1000 * major + 10 * minor
  // Blocks in a cluster; 1 on a GPU without clusters. It falls when the driver refuses a launch, so plan clusters
  // inside Caller::with_clusters.
  int max_cluster_size = 1;
};

// "13.0" for 13000.
inline std::string cuda_version_name(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

// "NVIDIA H100 (compute capability 9.0, driver for CUDA 13.0)".
inline std::string to_string(const Device& device) {
  return device.name + " (compute capability " + std::to_string(device.compute_capability / 10) + "." +
         std::to_string(device.compute_capability % 10) + ", driver for CUDA " +
         cuda_version_name(device.driver_version) + ")";
}

}  // namespace kernel_grid
