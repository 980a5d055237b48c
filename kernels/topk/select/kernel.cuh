// The launcher that the grid instantiates. The kernels and their parts are in kernels/topk/gpu.
#pragma once

#include <algorithm>

#include "kernels/runtime/device/host_device.h"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/topk/gpu/multipass_kernel.cuh"
#include "kernels/topk/gpu/register_kernel.cuh"
#include "kernels/topk/gpu/stash_kernel.cuh"
#include "kernels/topk/gpu/whole_kernel.cuh"

namespace kernel_grid::topk::gpu {

template <class Config, ValueType kType>
cudaError_t launch_typed(const Args& args, cudaStream_t stream) {
  constexpr int64_t kMaxGridHeight = 65535;
  const int64_t depth = ceil_div(args.clusters, kMaxGridHeight);
  const int cluster_size = 1 << args.sizes.log_cluster_size;
  const LaunchConfig config = {
      .grid = dim3(cluster_size, ceil_div(args.clusters, depth), depth),
      .block = dim3(args.sizes.threads),
      .shared_bytes = static_cast<size_t>(std::max(args.sizes.shared.bytes, args.sizes.padded_shared_bytes)),
      .stream = stream,
      .cluster_size = cluster_size > 1 ? cluster_size : 0,
      .dependent_launch = kCanStartEarly<Config>,
  };
  if constexpr (Config::role == Role::kMultipass) {
    return launch_kernel<topk_multipass_kernel<Config, kType>>(config, args);
  } else if constexpr (holds_in_registers(Config::role)) {
    return launch_kernel<topk_register_kernel<Config, kType>>(config, args);
  } else {
    return launch_kernel<topk_stash_kernel<Config, kType>>(config, args);
  }
}

template <class Config>
cudaError_t launch_whole(const Args& args, cudaStream_t stream) {
  constexpr int kPerVector = kVectorBytes / sizeof(int32_t);
  const Problem& problem = args.problem;
  const WholeRows whole = {.indices = static_cast<uint4*>(problem.indices.data),
                           .stride = problem.indices.stride / kPerVector,
                           .rows = uint32_t(problem.rows),
                           .vectors = uint32_t(problem.k / kPerVector),
                           .length = uint32_t(problem.width),
                           .fill = uint32_t(problem.index_fill)};
  const uint32_t along = std::min<uint32_t>(whole.vectors, args.sizes.threads), across = args.sizes.threads / along;
  const LaunchConfig config = {.grid = dim3(ceil_div(whole.rows, across), ceil_div(whole.vectors, along)),
                               .block = dim3(along, across),
                               .stream = stream,
                               .dependent_launch = kCanStartEarly<Config>};
  return launch_kernel<topk_whole_kernel<Config>>(config, whole);
}

template <class Config>
cudaError_t launch_topk(const Args& args, cudaStream_t stream) {
  if constexpr (Config::role == Role::kWhole) {
    return launch_whole<Config>(args, stream);
  } else {
    switch (args.problem.value_type) {
      case ValueType::kBFloat16:
        return launch_typed<Config, ValueType::kBFloat16>(args, stream);
      case ValueType::kFloat16:
        return launch_typed<Config, ValueType::kFloat16>(args, stream);
      case ValueType::kFloat32:
        return launch_typed<Config, ValueType::kFloat32>(args, stream);
    }
    return cudaErrorInvalidValue;
  }
}

}  // namespace kernel_grid::topk::gpu
