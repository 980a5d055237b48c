#include <Python.h>

#include <cstdint>
#include <string>

#include "tests/tools/demo/fill_grid.h"

namespace {

// entry(i) is (name, architecture, shared memory, Element, threads, the launcher's address).
PyObject* entry(PyObject*, PyObject* index) {
  const auto entries = demo::fill_grid::entries();
  const size_t i = PyLong_AsSize_t(index);
  if (i >= entries.size()) return PyErr_Format(PyExc_IndexError, "no such entry");
  const auto& e = entries[i];
  return Py_BuildValue("ssisiK", std::string(e.name).c_str(), kernel_grid::arch_name(e.arch, e.has_ptx).c_str(),
                       e.shared_memory, std::string(e.row.Element).c_str(), e.row.threads,
                       reinterpret_cast<unsigned long long>(e.launch));
}

PyMethodDef methods[] = {{"entry", entry, METH_O, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, 0, methods};

}  // namespace

PyMODINIT_FUNC PyInit__native() { return PyModule_Create(&definition); }
