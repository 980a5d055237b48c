#include "python/grouped_gemm/gmm_route.h"

#include "kernels/grouped_gemm/gmm/cublas.h"
#include "kernels/runtime/host/gpus.h"

namespace kernel_grid::grouped_gemm {
namespace {

using python::Object;

PyObject* python_loader = nullptr;

// An operator calls this while it launches, and so without the GIL.
Cublas load_through_python() {
  const python::HoldGil held;
  const Object addresses = Object::steal(PyObject_CallNoArgs(python_loader));
  const auto bind = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(python::to_int(addresses.attr(name).get(), name));
  };
  Cublas cublas;
  bind(cublas.create, "create");
  bind(cublas.set_math_mode, "set_math_mode");
  bind(cublas.set_stream, "set_stream");
  bind(cublas.set_workspace, "set_workspace");
  bind(cublas.gemm, "gemm");
  bind(cublas.status_text, "status_text");
  return cublas;
}

}  // namespace

Object set_cublas_loader(PyObject* loader) {
  python_loader = Object::borrow(loader).release();
  load_cublas = load_through_python;
  return Object::none();
}

Object gpu_has_own_kernel(PyObject* ordinal) {
  const int64_t number = python::to_int(ordinal, "ordinal");
  return Object::steal(PyBool_FromLong(number < device_count() && has_own_kernel(get_device(number))));
}

}  // namespace kernel_grid::grouped_gemm
