// The entries of a generated dispatch table, and the choice among them. Needs no CUDA header and no GPU.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/runtime/grid/arch.h"

struct CUstream_st;

namespace kernel_grid {

using Stream = CUstream_st*;  // cudaStream_t

// One row of a grid, compiled for one architecture.
template <class Row, class Args>
struct Entry {
  std::string_view name;  // "<row>.sm_90a"
  Arch arch;
  bool has_ptx;
  int shared_memory;  // bytes per block, as the row declared them
  Row row;
  int (*launch)(const Args&, Stream);  // returns a cudaError_t
};

template <class E>
constexpr bool runs_on(const E& entry, int capability) {
  return fit(entry.arch, entry.has_ptx, capability) != Fit::kNone;
}

// The accepted entry with the most specific code for a GPU, or null. Among equals the newest architecture wins, then
// the first row. A GPU may have less shared memory than the architecture whose code it runs (8.6 and sm_80), so
// `accept` should compare `shared_memory` with the device's where rows need more than 99 KB.
template <class E, class Accept>
constexpr const E* best(std::span<const E> entries, int capability, Accept accept) {
  const auto rank = [&](const E& e) { return std::pair(fit(e.arch, e.has_ptx, capability), e.arch.capability); };
  const E* winner = nullptr;
  for (const E& entry : entries) {
    if (runs_on(entry, capability) && (!winner || rank(*winner) < rank(entry)) && accept(entry)) winner = &entry;
  }
  return winner;
}

// The entry with that name, or null.
template <class E>
constexpr const E* find(std::span<const E> entries, std::string_view name) {
  const auto found = std::ranges::find(entries, name, &E::name);
  return found == entries.end() ? nullptr : &*found;
}

// An architecture as --//:cuda_archs spells it: "9.0a", "8.0+PTX".
std::string arch_name(Arch arch, bool has_ptx);

// The distinct architectures of a table.
template <class E>
std::vector<std::string> built_archs(std::span<const E> entries) {
  std::vector<std::string> names;
  for (const E& entry : entries) {
    std::string name = arch_name(entry.arch, entry.has_ptx);
    if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
  }
  return names;
}

// Says which GPU was found, what was built, and the flag that would add it.
std::string unsupported_gpu_message(std::string_view what, int capability, const std::vector<std::string>& built);

template <class E>
std::string unsupported_gpu_message(std::string_view what, int capability, std::span<const E> entries) {
  return unsupported_gpu_message(what, capability, built_archs(entries));
}

// For cudaErrorInsufficientDriver. Versions are those of cudaDriverGetVersion (0 without a driver) and CUDART_VERSION.
std::string unsupported_driver_message(std::string_view what, int driver_version, int runtime_version);

}  // namespace kernel_grid
