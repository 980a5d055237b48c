// What an operator needs of the framework that calls it. Every operator checks all its arguments before it asks.
#pragma once

#include <functional>

#include "kernels/moe/dispatch.h"
#include "kernels/runtime/host/tensor_view.h"

namespace kernel_grid::moe {

// All memory is on the device of the arguments, is uninitialized, and lasts until the operator returns.
class Caller {
 public:
  // An argument as it is, or a copy if it is not contiguous.
  virtual TensorView contiguous(const TensorView& argument) = 0;

  // The operator's results are its outputs, in the order in which it asks for them.
  virtual TensorView new_output(const Shape& shape, DType dtype) = 0;

  virtual TensorView new_scratch(int64_t count, DType dtype) = 0;
  int32_t* new_ints(int64_t count) { return new_scratch(count, DType::kInt32).as<int32_t>(); }

  // Runs kernels. `work` may not use this object.
  virtual void run(const std::function<void(const Execution&)>& work) = 0;

  // Runs kernels that store one integer, waits for them, and returns it.
  virtual int32_t run_and_read(const std::function<void(const Execution&, int32_t*)>& work) = 0;

 protected:
  ~Caller() = default;
};

}  // namespace kernel_grid::moe
