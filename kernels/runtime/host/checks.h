// Argument checks. Each message names the argument, what was given and what is allowed.
#pragma once

#include <initializer_list>

#include "kernels/runtime/host/errors.h"
#include "kernels/runtime/host/tensor_view.h"

namespace kernel_grid {

// These two throw TypeError, and the rest ValueError.
void check_dtype(const char* name, DType dtype, std::initializer_list<DType> allowed);
inline void check_dtype(const TensorView& tensor, std::initializer_list<DType> allowed) {
  check_dtype(tensor.name, tensor.dtype, allowed);
}

void check_ndim(const TensorView& tensor, int ndim);
void check_min_ndim(const TensorView& tensor, int ndim);
void check_shape(const TensorView& tensor, const Shape& shape);
void check_contiguous(const TensorView& tensor);
void check_aligned(const TensorView& tensor, int bytes);

void check_on_gpu(const TensorView& tensor);
void check_on_cpu(const TensorView& tensor);
void check_same_device(const TensorView& tensor, const TensorView& reference);

// For outputs.
void check_no_self_overlap(const TensorView& tensor);
void check_no_overlap(const TensorView& tensor, const TensorView& other);

// Both ends are allowed.
void check_range(const char* name, int64_t value, int64_t min, int64_t max);

}  // namespace kernel_grid
