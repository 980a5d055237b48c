// Decides whether torch needs to see a call. Every eager call asks, and in Python the answer takes microseconds.
#pragma once

#include <string>
#include <vector>

#include "python/runtime/object.h"

namespace kernel_grid::python {

class PlainCallTest {
 public:
  // The bits of `options`, as _runtime/operator.py sets them.
  static constexpr int64_t kDifferentiates = 1;
  static constexpr int64_t kFollowsAutocast = 2;

  // `kinds` are those of the operator's parameters.
  explicit PlainCallTest(const std::vector<std::string>& kinds);

  // True if all tensors are ordinary torch tensors, autograd need not record, and no tracer, dispatch mode, functorch
  // transform, forward-mode level or autocast is active.
  bool passes(PyObject* const* arguments, int64_t options) const;

  // torch must see such a call too. Reading its arguments fails before anything is done, so only a call that has passed
  // and then failed needs to ask.
  bool has_meta_tensor(PyObject* const* arguments) const;

 private:
  struct TensorParameter {
    size_t position;
    bool is_list;
    bool is_written;
  };

  template <class Test>
  bool all_tensors(PyObject* const* arguments, Test test) const;

  std::vector<TensorParameter> tensors_;
};

}  // namespace kernel_grid::python
