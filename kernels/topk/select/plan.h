// Chooses a top-k kernel and its sizes. It needs no GPU.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/runtime/host/device.h"
#include "kernels/topk/select/args.h"
#include "kernels/topk/select/topk_grid.h"

namespace kernel_grid::topk::gpu {

struct Plan {
  std::string_view variant;  // "<row>.<architecture>", then "/<cluster size>" if there are clusters
  size_t workspace_bytes = 0;
  const topk_grid::Entry* entry = nullptr;
  Args args;  // all but the workspace
};

// Needs rows > 0 and k > 0. Throws if the build has no code for the device.
Plan plan(const Problem& problem, const Device& device);

// The rest is for tests and tuning.
std::vector<std::string> variants(const Device& device);

// Nothing if the variant cannot serve this problem. Throws if the device has no such variant.
std::optional<Plan> plan_variant(const Problem& problem, const Device& device, std::string_view variant);

// Makes plan() take that variant on this thread, or throw a ValueError if it cannot serve. An empty name ends that.
// Returns the name that was in force.
std::string force_variant(std::string variant);

}  // namespace kernel_grid::topk::gpu
