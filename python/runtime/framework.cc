#include "python/runtime/framework.h"

#include <memory>

namespace kernel_grid::python {
namespace {

struct Supported {
  const char* name;
  const char* oldest_version;
  const Framework* loaded;  // never freed, as the interpreter may be gone by the time statics are destroyed
};

// Guarded by the GIL.
Supported supported[] = {{"torch", "2.10", nullptr}, {"paddle", "3.3", nullptr}};

const DLPackExchangeAPI* find_exchange(const Object& tensor_type) {
  constexpr const char* kCapsuleName = "dlpack_exchange_api";
  const Object capsule = tensor_type.optional_attr("__dlpack_c_exchange_api__");
  if (!capsule || !PyCapsule_IsValid(capsule.get(), kCapsuleName)) return nullptr;
  const auto* header = static_cast<const DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(capsule.get(), kCapsuleName));
  while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION) header = header->prev_api;
  return reinterpret_cast<const DLPackExchangeAPI*>(header);
}

std::optional<QuickAllocator> find_quick_allocator(const Object& torch_c) {
  const Object dynamo = torch_c.optional_attr("_dynamo");
  const Object guards = dynamo ? dynamo.optional_attr("guards") : Object();
  if (!guards) return std::nullopt;
  QuickAllocator found{guards.optional_attr("_empty_strided_cpu"), guards.optional_attr("_empty_strided_cuda"),
                       torch_c.optional_attr("_cuda_getDevice"), torch_c.optional_attr("_len_torch_function_stack"),
                       torch_c.optional_attr("_len_torch_dispatch_stack")};
  if (found.empty_strided_cpu && found.empty_strided_cuda && found.function_modes && found.dispatch_modes) return found;
  return std::nullopt;
}

const Framework* load(const Supported& entry, const Object& module, const Object& tensor_type) {
  auto framework = std::make_unique<Framework>();
  framework->name = entry.name;
  framework->tensor_type = tensor_type;
  framework->exchange = find_exchange(tensor_type);
  if (framework->exchange == nullptr) {
    fail<RuntimeError>(entry.name, " ", entry.oldest_version, " or newer is needed, for version ", DLPACK_MAJOR_VERSION,
                       " of the DLPack exchange API; found ", entry.name, " ", str(module.attr("__version__").get()));
  }
  for (int i = 0; i < kDTypeCount; ++i) {
    framework->dtypes[i] = module.attr(kDTypes[i].name);
    framework->dtype_keywords[i] = Object::steal(Py_BuildValue("{sO}", "dtype", framework->dtypes[i].get()));
  }
  framework->new_empty = tensor_type.attr("new_empty");
  if (std::string_view(entry.name) == "torch") {
    framework->quick_allocator = find_quick_allocator(module.attr("_C"));
    framework->is_neg = tensor_type.attr("is_neg");
    framework->get_num_threads = module.attr("get_num_threads");
    // The public function only forwards to this one, and more than doubles its cost.
    framework->bump_version = module.attr("_C").optional_attr("_increment_version");
    if (!framework->bump_version)
      framework->bump_version = module.attr("autograd").attr("graph").attr("increment_version");
  } else {
    framework->bump_version = tensor_type.attr("_bump_inplace_version");
  }
  return framework.release();
}

bool is_instance(PyObject* object, const Object& type) {
  return PyType_Check(type.get()) && PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(type.get()));
}

}  // namespace

const Framework& Framework::of(PyObject* object, const char* argument) {
  for (const Supported& entry : supported) {
    if (entry.loaded != nullptr && is_instance(object, entry.loaded->tensor_type)) return *entry.loaded;
  }
  for (Supported& entry : supported) {
    PyObject* imported = PyDict_GetItemString(PyImport_GetModuleDict(), entry.name);
    if (imported == nullptr) continue;
    const Object module = Object::borrow(imported);
    const Object tensor_type = module.optional_attr("Tensor");
    if (!tensor_type || !is_instance(object, tensor_type)) continue;
    // Loading can let another thread in. Callers compare frameworks by address, so the first to finish stays.
    const Framework* framework = load(entry, module, tensor_type);
    if (entry.loaded == nullptr) entry.loaded = framework;
    return *entry.loaded;
  }
  fail<TypeError>(argument, " must be a torch or Paddle tensor, got ", type_name(object));
}

DType Framework::to_dtype(PyObject* dtype, const char* argument) const {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (dtype == dtypes[i].get()) return static_cast<DType>(i);
  }
  if (Py_TYPE(dtype) != Py_TYPE(dtypes[0].get())) {
    fail<TypeError>(argument, " must be a ", name, " dtype, got ", str(Object::steal(PyObject_Repr(dtype)).get()));
  }
  for (int i = 0; i < kDTypeCount; ++i) {
    if (PyObject_RichCompareBool(dtype, dtypes[i].get(), Py_EQ) == 1) return static_cast<DType>(i);
  }
  return DType::kOther;
}

}  // namespace kernel_grid::python
