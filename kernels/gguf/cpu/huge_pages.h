// Faulting in a large output 4 KB at a time takes longer than decoding into it.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid::gguf {

// For fresh memory that is about to be written in full. It is only a hint, so a refusal is no error.
inline void prefer_huge_pages(void* data, size_t bytes) {
  constexpr uintptr_t kHugePage = 2 << 20;
  const auto address = reinterpret_cast<uintptr_t>(data);
  const uintptr_t first = round_up(address, kHugePage), last = (address + bytes) / kHugePage * kHugePage;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
}

}  // namespace kernel_grid::gguf
