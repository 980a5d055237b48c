// A borrowed, strided view of a tensor of any framework.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "kernels/runtime/host/dtype.h"
#include "kernels/runtime/host/errors.h"
#include "kernels/runtime/host/size.h"

namespace kernel_grid {

inline constexpr int kCpu = -1;
inline constexpr int kMeta = -2;  // torch's device without memory, which passes for a GPU

struct TensorView {
  const char* name = "";  // the argument's name, for error messages
  void* data = nullptr;   // aligned to one element; may be null when there are no elements
  DType dtype = DType::kOther;
  int device = kCpu;  // a CUDA ordinal, kCpu or kMeta
  Shape shape;
  Shape strides;  // in elements; may be zero

  // While a call is traced or recorded, `data` is a made-up address. It serves checks of alignment and overlap, but
  // even a CPU tensor cannot be read.
  bool has_values = true;
  const Formula* const* formulas = nullptr;  // one for each dimension, while tracing

  // Output shapes are made of these two. Checks and plans use `shape`.
  Size size(int dim) const { return {shape[dim], formulas ? formulas[dim < 0 ? dim + ndim() : dim] : nullptr}; }
  Sizes sizes() const;

  int ndim() const { return shape.ndim(); }
  int64_t numel() const { return shape.numel(); }
  bool on_gpu() const { return device != kCpu; }
  bool is_aligned(uintptr_t bytes) const { return reinterpret_cast<uintptr_t>(data) % bytes == 0; }

  template <typename T>
  T* as() const {
    return static_cast<T*>(data);
  }

  bool is_contiguous() const;

  // Whether the elements along the last dimension are adjacent.
  bool has_contiguous_rows() const { return ndim() == 0 || shape[-1] <= 1 || strides[-1] == 1 || numel() == 0; }

  // The one stride that steps through the first `dims` dimensions in row-major order, if there is one.
  std::optional<int64_t> collapse(int dims) const;

  // False only if no two elements share an address. Exotic interleavings count as overlapping.
  bool may_overlap_itself() const;
};

using Tensors = std::span<const TensorView>;

// The types of arguments that the operator writes to. Autograd and torch.compile are told of them.
struct Written : TensorView {};
struct WrittenTensors : Tensors {};

// The type of an argument that may also be on the CPU when the others are on a GPU.
struct OnEitherDevice : TensorView {};

// A row-major view of memory.
TensorView contiguous_view(void* data, const Shape& shape, DType dtype, int device);

// False only if the two share no byte. Column slices of one matrix are told apart.
bool may_overlap(const TensorView& a, const TensorView& b);

// "cpu", "cuda:N" or "meta".
std::string device_name(int device);

}  // namespace kernel_grid
