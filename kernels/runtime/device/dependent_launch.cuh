// The kernel's side of LaunchConfig::dependent_launch. Before sm_90 these do nothing.
#pragma once

namespace kernel_grid {

// For LaunchConfig::dependent_launch. It goes by the code, not the GPU: older code has no wait, wherever its PTX runs.
template <class Config>
inline constexpr bool kCanStartEarly = Config::arch.capability >= 90;

// A kernel that may start early must not touch global memory before this returns.
__device__ __forceinline__ void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Waits in the same way, and then lets the next kernel start early. Every block must call it.
__device__ __forceinline__ void wait_and_admit_next_kernel() {
  wait_for_earlier_kernels();
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace kernel_grid
