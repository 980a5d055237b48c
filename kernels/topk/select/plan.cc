#include "kernels/topk/select/plan.h"

#include <algorithm>
#include <utility>

#include "kernels/runtime/host/errors.h"
#include "kernels/topk/select/fit.h"
#include "kernels/topk/select/rule.h"

namespace kernel_grid::topk::gpu {
namespace {

using topk_grid::entries;
using topk_grid::Entry;

thread_local std::string forced_variant;

// For each entry, its name at each cluster size.
const std::vector<std::string>& names_of(size_t entry) {
  static const auto* const names = [] {
    auto* all = new std::vector<std::vector<std::string>>;
    for (const Entry& e : entries()) {
      std::vector<std::string>& own = all->emplace_back(1, std::string(e.name));
      for (int size = 2; splits_rows(e.row.role) && size <= kMaxClusterSize; size *= 2) {
        own.push_back(concat(e.name, "/", size));
      }
    }
    return all;
  }();
  return (*names)[entry];
}

std::optional<Plan> plan_entry(const Problem& problem, const Device& device, size_t entry, int log_cluster_size) {
  const topk_grid::Row& row = entries()[entry].row;
  const std::optional<Args> args = fit(problem, device, row, log_cluster_size);
  if (!args) return std::nullopt;
  return Plan{names_of(entry)[log_cluster_size], workspace_bytes(problem, row), &entries()[entry], *args};
}

template <class Visit>
void for_each_variant(const Device& device, Visit visit) {
  for (size_t entry = 0; entry < entries().size(); ++entry) {
    if (!kernel_grid::runs_on(entries()[entry], device.compute_capability)) continue;
    const int sizes = std::min<int>(names_of(entry).size(), max_log_cluster_size(device) + 1);
    for (int log_size = 0; log_size < sizes; ++log_size) visit(names_of(entry)[log_size], entry, log_size);
  }
}

}  // namespace

Plan plan(const Problem& problem, const Device& device) {
  if (!forced_variant.empty()) {
    const std::optional<Plan> forced = plan_variant(problem, device, forced_variant);
    require(forced.has_value(), "the forced variant cannot serve this call: ", forced_variant);
    return *forced;
  }
  for (const Choice choice : preferences(problem, device)) {
    const Entry* entry = kernel_grid::best(entries(), device.compute_capability, [&](const Entry& e) {
      return e.row.role == choice.role && e.row.loads >= choice.loads;
    });
    if (entry == nullptr) continue;
    if (auto found = plan_entry(problem, device, entry - entries().data(), choice.log_cluster_size)) return *found;
  }
  throw RuntimeError(kernel_grid::unsupported_gpu_message("deep_select", device.compute_capability, entries()));
}

std::optional<Plan> plan_variant(const Problem& problem, const Device& device, std::string_view variant) {
  bool exists = false;
  std::optional<Plan> found;
  for_each_variant(device, [&](const std::string& name, size_t entry, int log_cluster_size) {
    if (name != variant) return;
    exists = true;
    found = plan_entry(problem, device, entry, log_cluster_size);
  });
  require(exists, "there is no variant named ", variant, " for ", device);
  return found;
}

std::vector<std::string> variants(const Device& device) {
  std::vector<std::string> names;
  for_each_variant(device, [&](const std::string& name, size_t, int) { names.push_back(name); });
  return names;
}

std::string force_variant(std::string variant) { return std::exchange(forced_variant, std::move(variant)); }

}  // namespace kernel_grid::topk::gpu
