// A borrowed, strided view of a tensor of any framework.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>

#include "kernels/runtime/host/dtype.h"
#include "kernels/runtime/host/errors.h"

namespace kernel_grid {

// Sizes or strides, held inline so that describing a tensor allocates nothing.
class Shape {
 public:
  static constexpr int kMaxDims = 16;

  Shape() = default;
  Shape(std::initializer_list<int64_t> sizes) : Shape(sizes.begin(), sizes.end()) {}
  Shape(const int64_t* first, const int64_t* last) {
    while (first != last) push_back(*first++);
  }

  void push_back(int64_t size) {
    require(ndim_ < kMaxDims, "a tensor may have at most ", kMaxDims, " dimensions");
    sizes_[ndim_++] = size;
  }

  int ndim() const { return ndim_; }
  const int64_t* begin() const { return sizes_; }
  const int64_t* end() const { return sizes_ + ndim_; }

  // A negative `dim` counts from the end, as in Python.
  int64_t operator[](int dim) const { return sizes_[dim < 0 ? dim + ndim_ : dim]; }
  int64_t& operator[](int dim) { return sizes_[dim < 0 ? dim + ndim_ : dim]; }

  int64_t numel() const {
    int64_t count = 1;
    for (const int64_t size : *this) count *= size;
    return count;
  }

  // Both need at least one dimension.
  Shape without_last() const { return {begin(), end() - 1}; }
  Shape with_last(int64_t size) const {
    Shape shape = *this;
    shape[-1] = size;
    return shape;
  }

  bool operator==(const Shape& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }
  bool operator!=(const Shape& other) const { return !(*this == other); }

 private:
  int ndim_ = 0;
  int64_t sizes_[kMaxDims] = {};
};

std::string to_string(const Shape& shape);

inline constexpr int kCpu = -1;

struct TensorView {
  const char* name = "";  // the argument's name, for error messages
  void* data = nullptr;   // aligned to one element; may be null when there are no elements
  DType dtype = DType::kOther;
  int device = kCpu;  // a CUDA ordinal, or kCpu
  Shape shape;
  Shape strides;  // in elements; may be zero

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

// False only if the two share no byte. Column slices of one matrix are told apart.
bool may_overlap(const TensorView& a, const TensorView& b);

// "cpu" or "cuda:N".
std::string device_name(int device);

}  // namespace kernel_grid
