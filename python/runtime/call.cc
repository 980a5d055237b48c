#include "python/runtime/call.h"

namespace kernel_grid::python {

const TensorView& Call::tensor(PyObject* object, const char* name, Use use) {
  const Framework& own = Framework::of(object, name);
  if (first_ == nullptr) {
    framework_ = &own;
    return *(first_ = &view(object, name, use));
  }
  require<TypeError>(&own == framework_, name, " must be a ", framework_->name, " tensor, as ", first_->name,
                     " is, got a ", own.name, " tensor");
  const TensorView& tensor = view(object, name, use);
  if (use != Use::kReadOnEitherDevice || tensor.on_gpu()) check_same_device(tensor, *first_);
  return tensor;
}

}  // namespace kernel_grid::python
