#include <Python.h>
#include <scale.h>

// This name is a keyword of C++, so the file compiles only as C.
static struct PyModuleDef class = {PyModuleDef_HEAD_INIT, "_device", NULL, -1, NULL};

PyMODINIT_FUNC PyInit__device(void) {
  PyObject* module = PyModule_Create(&class);
  PyModule_AddStringConstant(module, "greeting", greeting());
  PyModule_AddIntConstant(module, "registered_arch", registered_arch);
  return module;
}
