// What the bridge needs of torch or Paddle. It is found through a tensor's type, so neither is ever imported first.
#pragma once

#include <dlpack/dlpack.h>

#include <optional>

#include "kernels/runtime/host/dtype.h"
#include "python/runtime/object.h"

namespace kernel_grid::python {

// The allocators that torch.compile's generated code calls. They skip the dispatcher and take about half the time of
// `new_empty`, but know only the current GPU and no modes. They are private, so `new_empty` stands in if they go.
struct QuickAllocator {
  Object empty_strided_cpu;
  Object empty_strided_cuda;
  Object current_gpu;  // null in a CPU build
  Object function_modes;
  Object dispatch_modes;
};

struct Framework {
  // Throws TypeError if `object` is no tensor, and RuntimeError if its framework is too old. The result lives for ever.
  static const Framework& of(PyObject* object, const char* argument);

  const char* name;
  const DLPackExchangeAPI* exchange;
  Object tensor_type;
  Object dtypes[kDTypeCount];
  Object dtype_keywords[kDTypeCount];  // {"dtype": dtypes[i]}
  Object new_empty;
  Object bump_version;
  std::optional<QuickAllocator> quick_allocator;  // torch only
  Object is_neg;                                  // torch only
  Object get_num_threads;                         // torch only

  bool is_torch() const { return static_cast<bool>(is_neg); }

  // From a dtype object of this framework, such as `torch.int32`.
  DType to_dtype(PyObject* dtype, const char* argument) const;
};

}  // namespace kernel_grid::python
