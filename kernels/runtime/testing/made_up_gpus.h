// GPUs to plan for without having them. The figures are those of NVIDIA's documents.
#pragma once

#include <span>
#include <vector>

#include "kernels/runtime/grid/table.h"
#include "kernels/runtime/host/device.h"

namespace kernel_grid::testing {

// Shared memory is given for an SM. The driver keeps one kilobyte of it for each block.
inline Device made_up_gpu(const char* name, int capability, int sm_count, int shared_kilobytes, int max_cluster_size) {
  return {capability, sm_count, (shared_kilobytes - 1) * 1024, shared_kilobytes * 1024, name, 13000, max_cluster_size};
}

inline const Device kA100 = made_up_gpu("A100", 80, 108, 164, 1);
inline const Device kL40S = made_up_gpu("L40S", 89, 142, 100, 1);
inline const Device kH100 = made_up_gpu("H100", 90, 132, 228, 16);
inline const Device kMigSlice = made_up_gpu("H100 MIG 1g.10gb", 90, 16, 228, 8);
inline const Device kB200 = made_up_gpu("B200", 100, 148, 228, 16);
inline const Device kB300 = made_up_gpu("B300", 103, 148, 228, 16);
inline const Device kRtx5090 = made_up_gpu("RTX 5090", 120, 170, 100, 8);

inline const Device kMadeUpGpus[] = {kA100, kL40S, kH100, kMigSlice, kB200, kB300, kRtx5090};

// Those that can run some entry of a grid. With the default architectures and a portable grid, that is all of them.
template <class Entry>
std::vector<Device> gpus_served_by(std::span<const Entry> entries) {
  std::vector<Device> served;
  for (const Device& gpu : kMadeUpGpus) {
    if (best(entries, gpu.compute_capability, [](const Entry&) { return true; })) served.push_back(gpu);
  }
  return served;
}

}  // namespace kernel_grid::testing
