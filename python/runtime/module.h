// A native module as a table of operators, one line each:
//
//   KERNEL_GRID_MODULE(_native,
//                      bind<scale, "scale(x, factor) -> y">(),
//                      bind<split, "split(x) -> (first, second)">(),
//                      bind<clear, "clear_(x)">())
//
// The names in a signature are those that errors use. The types come from the C++ function.
#pragma once

#include <algorithm>
#include <tuple>
#include <type_traits>

#include "python/runtime/arguments.h"
#include "python/runtime/eager_call.h"
#include "python/runtime/plain_call.h"
#include "python/runtime/traced_call.h"

namespace kernel_grid::python {

// One line of the table.
struct Binding {
  using Function = PyObject* (*)(PyObject*, PyObject* const*, Py_ssize_t);

  const char* signature;  // only a name, for a plain function
  Function run;
  Function run_if_plain = nullptr;  // null for a plain function, as is the next
  Function trace = nullptr;
  std::vector<std::string> kinds = {};
};

// Sets each plain function as an attribute, and `operators` as {name: (signature, kinds, run, run_if_plain, trace)}.
PyObject* make_module(const char* name, std::vector<Binding> table);

std::vector<std::string> parameter_names(std::string_view signature);

template <size_t Length>
struct Signature {
  consteval Signature(const char (&literal)[Length]) { std::copy_n(literal, Length, text); }
  consteval size_t arity() const { return 1 + std::count(text, std::find(text, text + Length, ')'), ','); }
  char text[Length];
};

template <auto Op, Signature Text, class = decltype(Op)>
struct Bound;

template <auto Op, Signature Text, class... Parameters>
struct Bound<Op, Text, void (*)(Caller&, Parameters...)> {
  static constexpr size_t kArity = sizeof...(Parameters);
  static_assert(Text.arity() == kArity, "the signature must name each parameter after the Caller");

  using First = std::remove_cvref_t<std::tuple_element_t<0, std::tuple<Parameters...>>>;
  static_assert(std::is_base_of_v<TensorView, First> || std::is_base_of_v<Tensors, First>,
                "the first parameter must be a tensor or a list of them, since it gives the call its device");

  template <class Parameter>
  using Reader = Argument<std::remove_cvref_t<Parameter>>;

  static std::vector<std::string> kinds() { return {Reader<Parameters>::kind()...}; }

  static void check_arity(Py_ssize_t count) {
    require<TypeError>(count == kArity, Text.text, " takes ", kArity, " arguments, got ", count);
  }

  static void invoke(Call& call, PyObject* const* objects, Py_ssize_t count) {
    static const auto& names = *new std::vector(parameter_names(Text.text));
    check_arity(count);
    [&]<size_t... I>(std::index_sequence<I...>) {
      // Braces read the arguments in order.
      const std::tuple<decltype(Reader<Parameters>::read(call, nullptr, ""))...> values{
          Reader<Parameters>::read(call, objects[I], names[I].c_str())...};
      Op(call, std::get<I>(values)...);
    }(std::make_index_sequence<kArity>());
  }

  static Object run_eagerly(PyObject* const* objects, Py_ssize_t count) {
    EagerCall call;
    invoke(call, objects, count);
    return call.finish();
  }

  static PyObject* run(PyObject*, PyObject* const* objects, Py_ssize_t count) {
    return guarded([&] { return run_eagerly(objects, count); });
  }

  // Takes the tuple of arguments and the options of PlainCallTest. Returns NotImplemented if a framework must see the
  // call.
  static PyObject* run_if_plain(PyObject*, PyObject* const* objects, Py_ssize_t count) {
    return guarded([&] {
      static const auto& test = *new PlainCallTest(kinds());
      require<TypeError>(count == 2 && PyTuple_Check(objects[0]), "expected a tuple of arguments, and options");
      check_arity(PyTuple_Size(objects[0]));
      PyObject* arguments[kArity];
      for (size_t i = 0; i < kArity; ++i) arguments[i] = PyTuple_GetItem(objects[0], i);
      if (!test.passes(arguments, to_int(objects[1], "options"))) return Object::borrow(Py_NotImplemented);
      try {
        return run_eagerly(arguments, kArity);
      } catch (const std::invalid_argument&) {
        if (!test.has_meta_tensor(arguments)) throw;
        return Object::borrow(Py_NotImplemented);
      }
    });
  }

  // The first argument is the tracer.
  static PyObject* trace(PyObject*, PyObject* const* objects, Py_ssize_t count) {
    return guarded([&] {
      require<TypeError>(count > 0, "a trace needs a tracer");
      TracedCall call(objects[0]);
      return call.trace([&] { invoke(call, objects + 1, count - 1); });
    });
  }

  static Binding binding() { return {Text.text, run, run_if_plain, trace, kinds()}; }
};

// An operator: `void op(Caller&, typed arguments)`.
template <auto Op, Signature Text>
Binding bind() {
  return Bound<Op, Text>::binding();
}

// A plain function, `Object function(PyObject*...)`, for what is no operator, such as a question about the build.
template <auto Function>
Binding bind_function(const char* name) {
  return {name, [](PyObject*, PyObject* const* objects, Py_ssize_t count) {
            return guarded([&] {
              return [&]<class... Parameters>(Object (*)(Parameters...)) {
                require<TypeError>(count == sizeof...(Parameters), "expected ", sizeof...(Parameters),
                                   " arguments, got ", count);
                return [&]<size_t... I>(std::index_sequence<I...>) {
                  return Function(objects[I]...);
                }(std::index_sequence_for<Parameters...>());
              }(Function);
            });
          }};
}

}  // namespace kernel_grid::python

#define KERNEL_GRID_MODULE(name, ...)                                    \
  PyMODINIT_FUNC PyInit_##name() {                                       \
    using kernel_grid::python::bind, kernel_grid::python::bind_function; \
    return kernel_grid::python::make_module(#name, {__VA_ARGS__});       \
  }
