// The grouped GEMM for sm_100a and sm_103a: CUTLASS's own kernel (collectives.cuh), after a small one that turns the
// group sizes into its arguments on the device (problems.cuh).
#pragma once

#include "kernels/grouped_gemm/gmm/blackwell/args.h"
#include "kernels/grouped_gemm/gmm/blackwell/problems.cuh"
#include "kernels/runtime/device/launch.cuh"

namespace kernel_grid::grouped_gemm::blackwell {

template <class Config>
__global__ void __launch_bounds__(Kernel<Config>::MaxThreadsPerBlock, 1)
    gmm_kernel(const __grid_constant__ typename Kernel<Config>::Params params) {
  extern __shared__ __align__(1024) char shared_memory[];
  Kernel<Config>{}(params, shared_memory);
}

// Drivers up to CUDA 13.1 may set a bit in a tensor map that makes Blackwell fault now and then on an allocation of
// less than 128 KiB that is not one dense tensor. CUTLASS clears the bit since 4.3.4, for every small tensor. It
// encodes the maps of a grouped GEMM for small placeholders and rewrites their shapes on the device, so here that means
// every map.
template <class... Copy>
cudaError_t mend_tensor_maps(Copy&... copies) {
  constexpr int kLastFaultyDriver = 13010;
  constexpr int kFaultyByte = 10, kFaultyBit = 1 << 5;  // bit 21 of the map's second 64-bit word
  int driver = 0;
  KERNEL_GRID_CUDA_TRY(cudaDriverGetVersion(&driver));
  const auto mend = [](const void* map) {
    static_cast<unsigned char*>(const_cast<void*>(map))[kFaultyByte] &= ~kFaultyBit;
  };
  if (driver <= kLastFaultyDriver) (mend(copies.get_tma_descriptor()), ...);
  return cudaSuccess;
}

template <class Config>
cudaError_t launch(const Args& args, cudaStream_t stream) {
  const Params& params = args.params;
  using Gemm = Kernel<Config>;
  char* const workspace = static_cast<char*>(params.workspace);

  // The workspace holds CUTLASS's tensor maps, whose size depends on the GPU alone, and then the arrays.
  typename Gemm::Arguments arguments{};
  arguments.mode = cutlass::gemm::GemmUniversalMode::kGrouped;
  arguments.hw_info.device_id = params.device;
  arguments.hw_info.sm_count = params.multiprocessors;
  Problems<Config> problems;
  const char* end = problems.place(workspace + Gemm::get_workspace_size(arguments), params.sizes.groups);
  if (args.workspace_needed) {
    *args.workspace_needed = end - workspace;
    return cudaSuccess;
  }
  if (end > workspace + params.workspace_bytes) return cudaErrorInvalidValue;

  arguments.problem_shape = {params.sizes.groups, problems.shapes, nullptr};
  arguments.mainloop = {problems.a, problems.a_strides, problems.b, problems.b_strides};
  arguments.epilogue.ptr_D = problems.c;
  arguments.epilogue.dD = problems.c_strides;

  // This launch comes first also because it gives a new thread the context that CUTLASS's tensor maps need.
  KERNEL_GRID_CUDA_TRY(launch_kernel<describe_problems<Config>>(
      {.grid = dim3(params.multiprocessors), .block = kDescribeThreads, .stream = stream}, params.matrices,
      params.sizes, problems));
  if (Gemm::initialize_workspace(arguments, workspace, stream) != cutlass::Status::kSuccess) return cudaErrorUnknown;
  auto gemm_params = Gemm::to_underlying_arguments(arguments, workspace);
  auto& loads = gemm_params.mainloop;
  KERNEL_GRID_CUDA_TRY(mend_tensor_maps(loads.tma_load_a, loads.tma_load_b, loads.tma_load_a_fallback,
                                        loads.tma_load_b_fallback, gemm_params.epilogue.tma_store_d));
  return launch_kernel<gmm_kernel<Config>>({.grid = Gemm::get_grid_shape(gemm_params),
                                            .block = Gemm::get_block_shape(),
                                            .shared_bytes = Gemm::SharedStorageSize,
                                            .stream = stream,
                                            .cluster_size = kClusterBlocks},
                                           gemm_params);
}

}  // namespace kernel_grid::grouped_gemm::blackwell
