// One number for each dimension of a tensor, held inline so that describing a tensor allocates nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "kernels/runtime/host/errors.h"

namespace kernel_grid {

template <class Number>
class Dimensions {
 public:
  static constexpr int kMaxDims = 16;

  Dimensions() = default;
  Dimensions(std::initializer_list<Number> sizes) : Dimensions(sizes.begin(), sizes.end()) {}
  Dimensions(const Number* first, const Number* last) {
    while (first != last) push_back(*first++);
  }

  void push_back(Number size) {
    require(ndim_ < kMaxDims, "a tensor may have at most ", kMaxDims, " dimensions");
    sizes_[ndim_++] = size;
  }

  int ndim() const { return ndim_; }
  const Number* begin() const { return sizes_; }
  const Number* end() const { return sizes_ + ndim_; }

  // A negative `dim` counts from the end, as in Python.
  Number operator[](int dim) const { return sizes_[dim < 0 ? dim + ndim_ : dim]; }
  Number& operator[](int dim) { return sizes_[dim < 0 ? dim + ndim_ : dim]; }

  Number numel() const {
    Number count = 1;
    for (const Number size : *this) count = count * size;
    return count;
  }

  // Both need at least one dimension.
  Dimensions without_last() const { return {begin(), end() - 1}; }
  Dimensions with_last(Number size) const {
    Dimensions changed = *this;
    changed[-1] = size;
    return changed;
  }

  Dimensions with_appended(Number size) const {
    Dimensions longer = *this;
    longer.push_back(size);
    return longer;
  }

  bool operator==(const Dimensions& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

 private:
  int ndim_ = 0;
  Number sizes_[kMaxDims] = {};
};

// Sizes or strides.
using Shape = Dimensions<int64_t>;

std::string to_string(const Shape& shape);

}  // namespace kernel_grid
