// One call from Python: it holds the tensors that an operator reads and makes, and serves it as its Caller.
#pragma once

#include <deque>
#include <vector>

#include "kernels/moe/ops/ops.h"
#include "python/runtime/tensor.h"

namespace kernel_grid::python {

class MoeCall final : public moe::Caller {
 public:
  // The first tensor sets the framework and the device of the call. All results last as long as this object.
  const Tensor& tensor(PyObject* object, const char* name);
  const Tensor* optional_tensor(PyObject* object_or_none, const char* name);
  std::vector<TensorView> tensors(PyObject* list, const char* name);
  std::vector<TensorView> nonempty_tensors(PyObject* list, const char* name);

  // A list that the operator writes to.
  std::vector<TensorView> destinations(PyObject* list, const char* name);

  DType dtype(PyObject* object, const char* name) const;

  // Tells autograd of the writes, and returns None, the one output, or a tuple of them.
  Object finish() const;

  TensorView contiguous(const TensorView& argument) override;
  TensorView new_output(const Shape& shape, DType dtype) override;
  TensorView new_scratch(int64_t count, DType dtype) override;
  void run(const std::function<void(const moe::Execution&)>& work) override;
  int32_t run_and_read(const std::function<void(const moe::Execution&, int32_t*)>& work) override;

 private:
  const Tensor& keep(Tensor tensor) { return tensors_.emplace_back(std::move(tensor)); }

  std::deque<Tensor> tensors_;
  std::vector<const Tensor*> outputs_;
  std::vector<const Tensor*> destinations_;
};

}  // namespace kernel_grid::python
