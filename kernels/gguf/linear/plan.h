// Shapes the products' launches. These are pure functions of the GPU and the sizes, so the same call always adds in the
// same order.
#pragma once

#include <cstddef>
#include <optional>

#include "kernels/gguf/linear/args.h"
#include "kernels/gguf/qtype.h"
#include "kernels/runtime/host/device.h"

namespace kernel_grid::gguf {

// Beyond these counts, the weights would be decoded so often that decoding them once for a dense product is faster.
inline constexpr int kMostHopperTokens = 640;
int most_direct_tokens(const QType& qtype, int element_bytes);

// With experts and a tile of more than one token, the caller must fill `tile_members`. `can_split` allows clusters of
// two.
DirectArgs plan_direct(const Device& gpu, const Product& product, const QType& qtype, int max_warps, bool can_split);

inline bool suits_hopper(int element_bytes, int64_t outputs) { return element_bytes == 2 && outputs % 2 == 0; }

// Nothing if the direct kernel is the better or the only one. The caller must supply the scratch memory.
std::optional<HopperArgs> plan_hopper(const Device& gpu, const Product& product, const QType& qtype, int max_warps,
                                      int max_wide_warps);

size_t pieces_bytes(const HopperArgs& args);
size_t partial_sums_bytes(const HopperArgs& args);

}  // namespace kernel_grid::gguf
