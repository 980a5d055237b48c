// One call from Python. It reads the arguments, serves the operator as its Caller, and hands back the results.
#pragma once

#include "kernels/runtime/host/caller.h"
#include "python/runtime/framework.h"
#include "python/runtime/object.h"

namespace kernel_grid::python {

// What an operator does with a tensor argument.
enum class Use { kRead, kWrite, kReadOnEitherDevice };

class Call : public Caller {
 public:
  // The first tensor sets the framework and the device of the call. The view lasts as long as this object.
  const TensorView& tensor(PyObject* object, const char* name, Use use);
  int device() const override { return first_->device; }
  bool has_tensor() const { return first_ != nullptr; }

  DType dtype(PyObject* object, const char* name) const { return framework_->to_dtype(object, name); }
  virtual Size size(PyObject* object, const char* name) = 0;

 protected:
  ~Call() = default;

  virtual const TensorView& view(PyObject* object, const char* name, Use use) = 0;

  const Framework& framework() const { return *framework_; }

 private:
  const Framework* framework_ = nullptr;
  const TensorView* first_ = nullptr;
};

}  // namespace kernel_grid::python
