// Argument checks. Each message names the argument, what was given and what is allowed.
#pragma once

#include <initializer_list>

#include "kernels/runtime/host/errors.h"
#include "kernels/runtime/host/tensor_view.h"

namespace kernel_grid {

// The checks of dtypes throw TypeError, and the rest ValueError.
void check_dtype(const char* name, DType dtype, std::initializer_list<DType> allowed);
inline void check_dtype(const TensorView& tensor, std::initializer_list<DType> allowed) {
  check_dtype(tensor.name, tensor.dtype, allowed);
}

// float32, bfloat16 or float16.
inline void check_floats(const char* name, DType dtype) {
  check_dtype(name, dtype, {DType::kFloat32, DType::kBFloat16, DType::kFloat16});
}
inline void check_floats(const TensorView& tensor) { check_floats(tensor.name, tensor.dtype); }

inline void check_ints(const TensorView& tensor) { check_dtype(tensor, {DType::kInt32, DType::kInt64}); }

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

// `what` is a plural, such as "rows", and `count` is how many of those the tensor has.
void check_at_most(const TensorView& tensor, const char* what, int64_t count, int64_t most);

// Both ends are allowed.
void check_range(const char* name, int64_t value, int64_t min, int64_t max);

}  // namespace kernel_grid
