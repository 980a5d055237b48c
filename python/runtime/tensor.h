// torch and Paddle tensors as TensorViews, through the DLPack exchange API. Nothing here copies or synchronizes.
#pragma once

#include "kernels/runtime/host/tensor_view.h"
#include "python/runtime/framework.h"
#include "python/runtime/object.h"

namespace kernel_grid::python {

// A view that keeps its Python tensor alive.
class Tensor : public TensorView {
 public:
  // Refuses what a view would misread: tensors without memory, negated views, data not aligned to its element and
  // devices other than the CPU and CUDA. It does not look at `requires_grad`. `name` must outlive the tensor.
  Tensor(PyObject* object, const char* name);

  // Whether the framework's QuickAllocator serves this tensor's device at present.
  bool can_allocate_quickly() const;

  // A contiguous, uninitialized tensor from this tensor's framework, on its device.
  Tensor new_empty(const Shape& shape, DType dtype, const char* name, bool quickly) const;

  // The framework's contiguous copy, at a fresh and so aligned address.
  Tensor packed_copy() const;

  // The framework's current stream on this tensor's device; null on the CPU.
  void* stream() const;

  // How many threads the framework's user allows a CPU operator.
  int cpu_threads() const;

  // Tells autograd that the tensor was written in place.
  void mark_modified() const;

  const Object& object() const { return object_; }
  const Framework& framework() const { return *framework_; }

 private:
  Tensor(Object object, const Framework& framework, const char* name);
  void read(const DLTensor& tensor);
  bool lacks_storage() const;

  Object object_;
  const Framework* framework_;
};

}  // namespace kernel_grid::python
