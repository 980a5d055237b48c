// Top-k on a GPU: planning, which is pure and needs no GPU, and launching.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/runtime/host/device.h"
#include "kernels/topk/gpu/args.h"
#include "kernels/topk/problem.h"

namespace kernel_grid::topk::gpu {

struct Plan {
  std::string_view variant;  // "<row>.<architecture>", then "/<cluster size>" if there are clusters
  size_t workspace_bytes = 0;
  size_t entry = 0;  // in the grid's table
  Sizes sizes;
};

// Needs rows > 0 and k > 0. Throws if the build has no code for the device.
Plan plan(const Problem& problem, const Device& device);

// For tests and tuning. Nothing if the variant cannot serve this problem; throws if the device has no such variant.
std::optional<Plan> plan_variant(const Problem& problem, const Device& device, std::string_view variant);
std::vector<std::string> variants(const Device& device);

// Runs on the current device. The workspace need not be initialised.
void launch(const Plan& plan, const Problem& problem, void* workspace, void* stream);

}  // namespace kernel_grid::topk::gpu
