// How each type of an operator's parameters is read from Python.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "python/runtime/call.h"

namespace kernel_grid::python {

// `kind()` is the type as torch's schemas spell it, with "!" after a tensor that is written. `read` gives something
// that converts to the parameter.
template <class Parameter>
struct Argument {
  static_assert(sizeof(Parameter) == 0, "an operator cannot take this type; docs/runtime.md lists those that it can");
};

template <>
struct Argument<TensorView> {
  static std::string kind() { return "Tensor"; }
  static std::reference_wrapper<const TensorView> read(Call& call, PyObject* object, const char* name) {
    return call.tensor(object, name, Use::kRead);
  }
};

template <>
struct Argument<Written> {
  static std::string kind() { return "Tensor!"; }
  static Written read(Call& call, PyObject* object, const char* name) {
    return {call.tensor(object, name, Use::kWrite)};
  }
};

template <>
struct Argument<OnEitherDevice> {
  static std::string kind() { return "Tensor"; }
  static OnEitherDevice read(Call& call, PyObject* object, const char* name) {
    return {call.tensor(object, name, Use::kReadOnEitherDevice)};
  }
};

template <>
struct Argument<bool> {
  static std::string kind() { return "bool"; }
  static bool read(Call&, PyObject* object, const char* name) { return to_bool(object, name); }
};

template <>
struct Argument<int64_t> {
  static std::string kind() { return "int"; }
  static int64_t read(Call&, PyObject* object, const char* name) { return to_int(object, name); }
};

template <>
struct Argument<Size> {
  static std::string kind() { return "SymInt"; }
  static Size read(Call& call, PyObject* object, const char* name) { return call.size(object, name); }
};

template <>
struct Argument<double> {
  static std::string kind() { return "float"; }
  static double read(Call&, PyObject* object, const char* name) { return to_double(object, name); }
};

template <>
struct Argument<std::string_view> {
  static std::string kind() { return "str"; }
  static std::string read(Call&, PyObject* object, const char* name) { return to_text(object, name); }
};

template <>
struct Argument<DType> {
  static std::string kind() { return "ScalarType"; }
  static DType read(Call& call, PyObject* object, const char* name) { return call.dtype(object, name); }
};

// Numbers that may be None.
template <class Value>
struct Argument<std::optional<Value>> {
  static std::string kind() { return Argument<Value>::kind() + "?"; }
  static std::optional<Value> read(Call& call, PyObject* object, const char* name) {
    if (object == Py_None) return std::nullopt;
    return Argument<Value>::read(call, object, name);
  }
};

// Tensors that may be None.
template <>
struct Argument<const TensorView*> {
  static std::string kind() { return "Tensor?"; }
  static const TensorView* read(Call& call, PyObject* object, const char* name) {
    return object == Py_None ? nullptr : &call.tensor(object, name, Use::kRead);
  }
};

template <>
struct Argument<const Written*> {
  struct Held : std::optional<Written> {
    operator const Written*() const { return has_value() ? &**this : nullptr; }
  };
  static std::string kind() { return "Tensor!?"; }
  static Held read(Call& call, PyObject* object, const char* name) {
    return {Argument<std::optional<Written>>::read(call, object, name)};
  }
};

// Lists of tensors or of numbers.
template <class Item>
struct Argument<std::span<const Item>> {
  static std::string kind() { return Argument<Item>::kind() + "[]"; }
  static std::vector<Item> read(Call& call, PyObject* list, const char* name) {
    constexpr bool kOfTensors = std::is_base_of_v<TensorView, Item>;
    const std::string item_name = kOfTensors ? "" : concat("every item of ", name);
    std::vector<Item> items;
    for (const Object& item : to_items(list, name)) {
      items.push_back(Argument<Item>::read(call, item.get(), kOfTensors ? name : item_name.c_str()));
    }
    require(call.has_tensor(), name, " must hold at least one tensor, got none");
    return items;
  }
};

template <>
struct Argument<WrittenTensors> {
  struct Held {
    std::vector<TensorView> tensors;
    operator WrittenTensors() const { return {tensors}; }
  };
  static std::string kind() { return "Tensor![]"; }
  static Held read(Call& call, PyObject* list, const char* name) {
    const std::vector<Written> items = Argument<std::span<const Written>>::read(call, list, name);
    return {{items.begin(), items.end()}};
  }
};

}  // namespace kernel_grid::python
