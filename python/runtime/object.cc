#include "python/runtime/object.h"

#include <new>

namespace kernel_grid::python {
namespace {

[[noreturn]] void wrong_type(PyObject* object, const char* name, const char* wanted) {
  PyErr_Clear();
  fail<TypeError>(name, " must be ", wanted, ", got ", type_name(object));
}

}  // namespace

Object Object::optional_attr(const char* name) const {
  PyObject* value = PyObject_GetAttrString(object_, name);
  if (value != nullptr || !PyErr_ExceptionMatches(PyExc_AttributeError)) return steal(value);
  PyErr_Clear();
  return {};
}

int64_t to_int(PyObject* object, const char* name) {
  if (PyBool_Check(object)) wrong_type(object, name, "an int");
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow != 0) fail<ValueError>(name, " must fit in 64 bits, got ", str(object));
  if (value == -1 && PyErr_Occurred()) wrong_type(object, name, "an int");
  return value;
}

double to_double(PyObject* object, const char* name) {
  const double value = PyFloat_AsDouble(object);
  if (value == -1.0 && PyErr_Occurred()) wrong_type(object, name, "a float");
  return value;
}

bool to_bool(PyObject* object, const char* name) {
  if (PyBool_Check(object)) return object == Py_True;
  // 0, 1 and NumPy's bool are flags too. Anything else is more likely a misplaced argument, such as torch.topk's `dim`.
  const bool is_flag =
      PyLong_Check(object) ? PyLong_AsUnsignedLong(object) <= 1 : type_name(object).starts_with("bool");
  if (!is_flag) wrong_type(object, name, "a bool");
  return PyObject_IsTrue(object) == 1;
}

std::string to_text(PyObject* object, const char* name) {
  if (!PyUnicode_Check(object)) wrong_type(object, name, "a str");
  return str(object);
}

std::vector<Object> to_items(PyObject* sequence, const char* name) {
  if (!PyList_Check(sequence) && !PyTuple_Check(sequence)) wrong_type(sequence, name, "a list or tuple");
  std::vector<Object> items;
  for (Py_ssize_t i = 0; i < PySequence_Size(sequence); ++i) {
    items.push_back(Object::steal(PySequence_GetItem(sequence, i)));
  }
  return items;
}

std::vector<int64_t> to_ints(PyObject* sequence, const char* name) {
  const std::string item_name = concat("every item of ", name);
  std::vector<int64_t> values;
  for (const Object& item : to_items(sequence, name)) values.push_back(to_int(item.get(), item_name.c_str()));
  return values;
}

std::string str(PyObject* object) {
  const Object text = Object::steal(PyObject_Str(object));
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text.get(), &size);
  if (data == nullptr) throw PythonError();
  return {data, static_cast<size_t>(size)};
}

std::string type_name(PyObject* object) { return str(Object::steal(PyObject_Type(object)).attr("__name__").get()); }

std::string take_error_message() {
  PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  if (value == nullptr) return "no reason given";
  const std::string message = str(Object::steal(value).get());
  return message.substr(0, message.find('\n'));
}

void set_python_error() noexcept {
  try {
    throw;
  } catch (const PythonError&) {
  } catch (const TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const std::invalid_argument& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  } catch (...) {
    PyErr_SetString(PyExc_RuntimeError, "unknown C++ exception");
  }
}

}  // namespace kernel_grid::python
