// What the bridge needs of torch or Paddle. It is found through a tensor's type, so neither is ever imported first.
#pragma once

#include <dlpack/dlpack.h>

#include "kernels/common/dtype.h"
#include "python/common/object.h"

namespace deep_select::python {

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
  Object is_neg;           // torch only
  Object get_num_threads;  // torch only

  bool is_torch() const { return static_cast<bool>(is_neg); }

  // From a dtype object of this framework, such as `torch.int32`.
  DType to_dtype(PyObject* dtype, const char* argument) const;
};

}  // namespace deep_select::python
