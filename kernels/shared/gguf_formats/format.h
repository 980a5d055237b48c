// What the kernels and the CPU loops expect of a format.
#pragma once

#include <concepts>

#include "kernels/shared/gguf_formats/block.h"

namespace kernel_grid::gguf {

// Floating-point numbers held as bytes. plain.h has them.
template <class F>
concept FloatFormat = F::is_plain && sizeof(typename F::Element) == F::block_bytes;

// Blocks of codes. BlockFormat supplies everything but `decode`.
template <class F>
concept OctetFormat = !F::is_plain && F::block_elements % kOctetElements == 0 && requires(typename F::Bytes b, int g) {
  { F::decode(b, g) } -> std::derived_from<Octet>;
  { F::zero_code } -> std::convertible_to<int>;
  { F::has_offset } -> std::convertible_to<bool>;
  { F::has_wide_scale } -> std::convertible_to<bool>;
};

template <class F>
concept Format = (FloatFormat<F> || OctetFormat<F>) && requires {
  typename F::Codebook;
  { F::id } -> std::convertible_to<int>;
  { F::block_elements } -> std::convertible_to<int>;
  { F::block_bytes } -> std::convertible_to<int>;
  { F::alignment } -> std::convertible_to<int>;
};

}  // namespace kernel_grid::gguf
