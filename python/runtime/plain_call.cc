#include "python/runtime/plain_call.h"

#include "python/runtime/dispatch_keys.h"

namespace kernel_grid::python {
namespace {

Object interned(const char* text) { return Object::steal(PyUnicode_InternFromString(text)); }

bool is_true(PyObject* new_reference) { return PyObject_IsTrue(Object::steal(new_reference).get()) == 1; }

// What is asked of torch, looked up once.
struct Torch {
  explicit Torch(const Object& torch) : Torch(torch, torch.attr("_C")) {}
  Torch(const Object& torch, const Object& native)
      : tensor_type(torch.attr("Tensor")),
        parameter_type(torch.attr("nn").attr("Parameter")),
        forward_ad(torch.attr("autograd").attr("forward_ad")),
        is_grad_enabled(torch.attr("is_grad_enabled")),
        is_autocasting(native.attr("_is_any_autocast_enabled")),
        interceptors{native.attr("_len_torch_dispatch_stack"), native.attr("_is_tracing"),
                     native.attr("_are_functorch_transforms_active")},
        interceptor_keys(DispatchKeys::watch(native, {"Python", "Tracer", "FuncTorchDynamicLayerFrontMode"})) {}

  bool is_intercepting(bool autocast_matters) const {
    // Each of the three works through a dispatch key, and a look at those spares most calls half a microsecond.
    if (!interceptor_keys || interceptor_keys->any_is_on()) {
      for (const Object& question : interceptors) {
        if (is_true(PyObject_CallNoArgs(question.get()))) return true;
      }
    }
    if (PyLong_AsLong(Object::steal(PyObject_GetAttr(forward_ad.get(), current_level.get())).get()) >= 0) return true;
    return autocast_matters && is_true(PyObject_CallNoArgs(is_autocasting.get()));
  }

  bool is_plain(PyObject* tensor, bool gradient_matters) const {
    PyObject* type = reinterpret_cast<PyObject*>(Py_TYPE(tensor));
    if (type != tensor_type.get() && type != parameter_type.get()) return false;
    return !(gradient_matters && is_true(PyObject_GetAttr(tensor, requires_grad.get())) &&
             is_true(PyObject_CallNoArgs(is_grad_enabled.get())));
  }

  Object tensor_type, parameter_type, forward_ad, is_grad_enabled, is_autocasting, interceptors[3];
  std::optional<DispatchKeys> interceptor_keys;
  Object current_level = interned("_current_level"), requires_grad = interned("requires_grad");
};

// Null until a torch that can export its tensors has been imported. It is guarded by the GIL, and never freed.
const Torch* find_torch() {
  static const Torch* found = nullptr;
  if (found != nullptr) return found;
  PyObject* imported = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  const Object type = imported ? Object::borrow(imported).optional_attr("Tensor") : Object();
  if (type && type.optional_attr("__dlpack_c_exchange_api__")) found = new Torch(Object::borrow(imported));
  return found;
}

}  // namespace

PlainCallTest::PlainCallTest(const std::vector<std::string>& kinds) {
  for (size_t position = 0; position < kinds.size(); ++position) {
    const std::string& kind = kinds[position];
    if (kind.starts_with("Tensor")) tensors_.push_back({position, kind.ends_with("[]"), kind.starts_with("Tensor!")});
  }
}

template <class Test>
bool PlainCallTest::all_tensors(PyObject* const* arguments, Test test) const {
  for (const TensorParameter& parameter : tensors_) {
    PyObject* given = arguments[parameter.position];
    if (parameter.is_list && (PyList_Check(given) || PyTuple_Check(given))) {
      for (const Object& item : to_items(given, "a list")) {
        if (!test(item.get(), parameter)) return false;
      }
    } else if (given != Py_None && !test(given, parameter)) {
      return false;
    }
  }
  return true;
}

bool PlainCallTest::passes(PyObject* const* arguments, int64_t options) const {
  const Torch* torch = find_torch();
  if (torch == nullptr || torch->is_intercepting(options & kFollowsAutocast)) return false;
  return all_tensors(arguments, [&](PyObject* tensor, const TensorParameter& parameter) {
    return torch->is_plain(tensor, parameter.is_written || (options & kDifferentiates));
  });
}

bool PlainCallTest::has_meta_tensor(PyObject* const* arguments) const {
  return !all_tensors(arguments, [](PyObject* tensor, const TensorParameter&) {
    return !is_true(PyObject_GetAttrString(tensor, "is_meta"));
  });
}

}  // namespace kernel_grid::python
