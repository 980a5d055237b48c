// Which kernel suits a shape. Every choice gives the same results, so this is about speed alone.
#pragma once

#include <array>

#include "kernels/runtime/host/device.h"
#include "kernels/topk/select/args.h"

namespace kernel_grid::topk::gpu {

struct Choice {
  Role role;
  int log_cluster_size = 0;
  int loads = 0;  // the least that a row of the register kernel may have
};

int max_log_cluster_size(const Device& device);

// Best first. The planner takes the first that was built and that fits; the last one fits everything.
std::array<Choice, 5> preferences(const Problem& problem, const Device& device);

}  // namespace kernel_grid::topk::gpu
