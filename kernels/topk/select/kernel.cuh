// The launcher that the grid instantiates. The kernels and their parts are in kernels/topk/gpu.
#pragma once

#include <algorithm>

#include "kernels/runtime/device/host_device.h"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/topk/gpu/multipass_kernel.cuh"
#include "kernels/topk/gpu/register_kernel.cuh"
#include "kernels/topk/gpu/stash_kernel.cuh"

namespace kernel_grid::topk::gpu {

template <class Config, ValueType kType>
cudaError_t launch_typed(const Args& args, cudaStream_t stream) {
  constexpr int64_t kMaxGridHeight = 65535;
  const int64_t depth = ceil_div(args.problem.rows, kMaxGridHeight);
  const int cluster_size = 1 << args.sizes.log_cluster_size;
  const LaunchConfig config = {
      .grid = dim3(cluster_size, ceil_div(args.problem.rows, depth), depth),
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
cudaError_t launch_topk(const Args& args, cudaStream_t stream) {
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

}  // namespace kernel_grid::topk::gpu
