#include <Python.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/tensor.h>

static int64_t count(torch::stable::Tensor x) { return x.numel(); }

STABLE_TORCH_LIBRARY(stable_op, library) { library.def("count(Tensor x) -> int"); }

STABLE_TORCH_LIBRARY_IMPL(stable_op, CPU, library) { library.impl("count", TORCH_BOX(&count)); }

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", nullptr, -1};

// As in torch's own example, nothing marks this function for export.
extern "C" PyObject* PyInit__C() { return PyModule_Create(&definition); }
