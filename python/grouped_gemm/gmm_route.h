// What Python does for gmm's choice between our kernels and cuBLAS.
#pragma once

#include "python/runtime/object.h"

namespace kernel_grid::grouped_gemm {

// `loader()` returns an object whose attributes are the addresses of cuBLAS's functions.
python::Object set_cublas_loader(PyObject* loader);

// Whether aligned products on the GPU with that ordinal stay away from cuBLAS. False if there is no such GPU.
python::Object gpu_has_own_kernel(PyObject* ordinal);

}  // namespace kernel_grid::grouped_gemm
