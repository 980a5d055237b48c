// Python objects, scalars and errors, in the limited API of CPython 3.10. Everything here needs the GIL.
#pragma once

#include <Python.h>

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/runtime/host/errors.h"

namespace kernel_grid::python {

// Thrown when a Python exception has been set.
struct PythonError : std::exception {
  const char* what() const noexcept override { return "a Python exception is set"; }
};

// An owned reference, or null.
class Object {
 public:
  Object() = default;
  Object(const Object& other) : object_(other.object_) { Py_XINCREF(object_); }
  Object(Object&& other) noexcept : object_(other.release()) {}
  Object& operator=(Object other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Object() { Py_XDECREF(object_); }

  // Takes the new reference that a C API call returned, or throws its error.
  static Object steal(PyObject* object) {
    if (object == nullptr) throw PythonError();
    return Object(object);
  }
  static Object borrow(PyObject* object) {
    Py_XINCREF(object);
    return steal(object);
  }
  static Object none() { return borrow(Py_None); }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }
  explicit operator bool() const { return object_ != nullptr; }

  Object attr(const char* name) const { return steal(PyObject_GetAttrString(object_, name)); }
  Object optional_attr(const char* name) const;  // null if there is none

 private:
  explicit Object(PyObject* object) : object_(object) {}
  PyObject* object_ = nullptr;
};

// Lets other Python threads run until the end of the scope, in which no Object may be made, copied or destroyed.
class ReleaseGil {
 public:
  ReleaseGil() : state_(PyEval_SaveThread()) {}
  ~ReleaseGil() { PyEval_RestoreThread(state_); }
  ReleaseGil(const ReleaseGil&) = delete;
  ReleaseGil& operator=(const ReleaseGil&) = delete;

 private:
  PyThreadState* state_;
};

// Takes the GIL until the end of the scope, whether or not this thread has it.
class HoldGil {
 public:
  HoldGil() : state_(PyGILState_Ensure()) {}
  ~HoldGil() { PyGILState_Release(state_); }
  HoldGil(const HoldGil&) = delete;
  HoldGil& operator=(const HoldGil&) = delete;

 private:
  PyGILState_STATE state_;
};

// These throw a TypeError or ValueError that names the argument.
int64_t to_int(PyObject* object, const char* name);
double to_double(PyObject* object, const char* name);
bool to_bool(PyObject* object, const char* name);
std::string to_text(PyObject* object, const char* name);
std::vector<Object> to_items(PyObject* list_or_tuple, const char* name);
std::vector<int64_t> to_ints(PyObject* list_or_tuple, const char* name);

inline Object make_int(int64_t value) { return Object::steal(PyLong_FromLongLong(value)); }
template <typename... Objects>
Object make_tuple(const Objects&... items) {
  return Object::steal(PyTuple_Pack(sizeof...(items), items.get()...));
}

std::string str(PyObject* object);
std::string type_name(PyObject* object);

// Clears the Python exception that is set, and returns the first line of its message.
std::string take_error_message();

// Call inside a catch block: sets the Python exception that matches the C++ one.
void set_python_error() noexcept;

// Runs the body of a C API function, which returns an Object.
template <typename Body>
PyObject* guarded(Body&& body) noexcept {
  try {
    return body().release();
  } catch (...) {
    set_python_error();
    return nullptr;
  }
}

}  // namespace kernel_grid::python
