#include "kernels/runtime/host/checks.h"

namespace kernel_grid {

void check_dtype(const char* name, DType dtype, std::initializer_list<DType> allowed) {
  if (std::find(allowed.begin(), allowed.end(), dtype) != allowed.end()) return;
  std::string names;
  for (const DType& each : allowed) {
    names += concat(names.empty() ? "" : &each == allowed.end() - 1 ? " or " : ", ", each);
  }
  fail<TypeError>(name, " must be ", names, ", got ", dtype);
}

void check_ndim(const TensorView& tensor, int ndim) {
  require(tensor.ndim() == ndim, tensor.name, " must be ", ndim, "-dimensional, got shape ", tensor.shape);
}

void check_min_ndim(const TensorView& tensor, int ndim) {
  require(tensor.ndim() >= ndim, tensor.name, " must be at least ", ndim, "-dimensional, got shape ", tensor.shape);
}

void check_shape(const TensorView& tensor, const Shape& shape) {
  require(tensor.shape == shape, tensor.name, " must have shape ", shape, ", got ", tensor.shape);
}

void check_contiguous(const TensorView& tensor) {
  require(tensor.is_contiguous(), tensor.name, " must be contiguous, got shape ", tensor.shape, " with strides ",
          tensor.strides);
}

void check_aligned(const TensorView& tensor, int bytes) {
  require(tensor.is_aligned(bytes), tensor.name, " must start at a multiple of ", bytes, " bytes, got an address ",
          reinterpret_cast<uintptr_t>(tensor.data) % bytes, " past one");
}

void check_on_gpu(const TensorView& tensor) {
  require(tensor.on_gpu(), tensor.name, " must be on a CUDA device, got a tensor on cpu");
}

void check_on_cpu(const TensorView& tensor) {
  require(!tensor.on_gpu(), tensor.name, " must be on cpu, got a tensor on cuda:", tensor.device);
}

void check_same_device(const TensorView& tensor, const TensorView& reference) {
  if (tensor.device == reference.device) return;
  fail<ValueError>(tensor.name, " must be on the device of ", reference.name, " (", device_name(reference.device),
                   "), got a tensor on ", device_name(tensor.device));
}

void check_no_self_overlap(const TensorView& tensor) {
  require(!tensor.may_overlap_itself(), tensor.name, " must not overlap itself, got shape ", tensor.shape,
          " with strides ", tensor.strides);
}

void check_no_overlap(const TensorView& tensor, const TensorView& other) {
  require(!may_overlap(tensor, other), tensor.name, " must not overlap ", other.name, ", but they share memory");
}

void check_at_most(const TensorView& tensor, const char* what, int64_t count, int64_t most) {
  require(count <= most, tensor.name, " may have at most ", most, " ", what, ", got shape ", tensor.shape);
}

void check_range(const char* name, int64_t value, int64_t min, int64_t max) {
  require(min <= value && value <= max, name, " must be between ", min, " and ", max, ", got ", value);
}

}  // namespace kernel_grid
