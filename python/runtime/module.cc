#include "python/runtime/module.h"

namespace kernel_grid::python {
namespace {

Object make_text(std::string_view text) { return Object::steal(PyUnicode_FromStringAndSize(text.data(), text.size())); }

// Python keeps pointers into the definition for as long as it runs, so that is never freed.
Object make_function(std::string_view name, Binding::Function function) {
  const auto entry = reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
  auto* definition = new PyMethodDef{(new std::string(name))->c_str(), entry, METH_FASTCALL, nullptr};
  return Object::steal(PyCFunction_New(definition, nullptr));
}

Object describe(std::string_view name, const Binding& binding) {
  const Object kinds = Object::steal(PyTuple_New(binding.kinds.size()));
  for (size_t i = 0; i < binding.kinds.size(); ++i)
    PyTuple_SetItem(kinds.get(), i, make_text(binding.kinds[i]).release());
  return make_tuple(make_text(binding.signature), kinds, make_function(name, binding.run),
                    make_function(name, binding.run_if_plain), make_function(name, binding.trace));
}

}  // namespace

std::vector<std::string> parameter_names(std::string_view signature) {
  std::vector<std::string> names(1);
  const size_t first = signature.find('(') + 1;
  for (const char letter : signature.substr(first, signature.find(')') - first)) {
    if (letter == ',') {
      names.emplace_back();
    } else if (letter != ' ') {
      names.back() += letter;
    }
  }
  return names;
}

PyObject* make_module(const char* name, std::vector<Binding> table) {
  return guarded([&] {
    auto* definition = new PyModuleDef{PyModuleDef_HEAD_INIT, name, nullptr, -1};
    Object module = Object::steal(PyModule_Create(definition));
    const Object operators = Object::steal(PyDict_New());
    for (const Binding& binding : table) {
      const std::string_view signature = binding.signature;
      const std::string own(signature.substr(0, signature.find('(')));
      const int status = binding.trace
                             ? PyDict_SetItemString(operators.get(), own.c_str(), describe(own, binding).get())
                             : PyObject_SetAttrString(module.get(), own.c_str(), make_function(own, binding.run).get());
      if (status != 0) throw PythonError();
    }
    if (PyObject_SetAttrString(module.get(), "operators", operators.get()) != 0) throw PythonError();
    return module;
  });
}

}  // namespace kernel_grid::python
