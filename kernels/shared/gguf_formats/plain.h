// Floating-point numbers held as bytes: formats whose block is one element.
#pragma once

#include "kernels/runtime/device/float16.h"
#include "kernels/runtime/host/dtype.h"
#include "kernels/shared/gguf_formats/block.h"

namespace kernel_grid::gguf {

template <int Id, class T, DType Type>
struct PlainFormat {
  using Element = T;
  using Codebook = NoCodebook;
  static constexpr DType dtype = Type;
  static constexpr int id = Id;
  static constexpr int block_elements = 1;
  static constexpr int block_bytes = sizeof(T);
  static constexpr bool is_plain = true;
  static constexpr int alignment = 16;  // the GPU reads whole packets
};

struct F32 : PlainFormat<0, float, DType::kFloat32> {};
struct F16 : PlainFormat<1, Float16, DType::kFloat16> {};
struct BF16 : PlainFormat<30, BFloat16, DType::kBFloat16> {};

}  // namespace kernel_grid::gguf
