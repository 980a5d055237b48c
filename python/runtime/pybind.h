// The bridge for bindings that use pybind11. Take tensors as `pybind11::handle`, and wrap them with their names.
#pragma once

#include <pybind11/pybind11.h>

#include "python/runtime/tensor.h"

namespace kernel_grid::python {

// Call once, in the module's initializer. pybind11 already maps ValueError and RuntimeError by their base classes.
inline void translate_errors() {
  pybind11::register_local_exception_translator([](std::exception_ptr error) {
    try {
      if (error) std::rethrow_exception(error);
    } catch (const PythonError&) {
    } catch (const TypeError&) {
      set_python_error();
    }
  });
}

inline pybind11::object to_pybind(Object object) {
  return pybind11::reinterpret_steal<pybind11::object>(object.release());
}

inline pybind11::object to_pybind(const Tensor& tensor) { return to_pybind(tensor.object()); }

}  // namespace kernel_grid::python
