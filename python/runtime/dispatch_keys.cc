#include "python/runtime/dispatch_keys.h"

#include <dlfcn.h>

#include <bit>

namespace kernel_grid::python {
namespace {

// This thread's c10::impl::raw_local_dispatch_key_set, or null. Its first word has a bit for each key that is included.
const uint64_t* included_keys() {
  static void* const library = dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD);
  thread_local void* const keys = library ? dlsym(library, "_ZN3c104impl26raw_local_dispatch_key_setE") : nullptr;
  return static_cast<const uint64_t*>(keys);
}

// Switches a key off and on, puts it back, and returns the bit that followed. It is zero if there was not just one.
uint64_t bit_of(const Object& native, const char* key) {
  const auto keys_with = [&](PyObject* state) {
    Object::steal(PyObject_CallMethod(native.get(), "_dispatch_tls_set_dispatch_key_included", "sO", key, state));
    return *included_keys();
  };
  const Object before =
      Object::steal(PyObject_CallMethod(native.get(), "_dispatch_tls_is_dispatch_key_included", "s", key));
  const uint64_t off = keys_with(Py_False), on = keys_with(Py_True);
  keys_with(before.get());
  return std::has_single_bit(on ^ off) ? on & ~off : 0;
}

}  // namespace

std::optional<DispatchKeys> DispatchKeys::watch(const Object& native, std::initializer_list<const char*> names) {
  if (included_keys() == nullptr) return std::nullopt;
  uint64_t bits = 0;
  try {
    for (const char* name : names) {
      const uint64_t bit = bit_of(native, name);
      if (bit == 0) return std::nullopt;
      bits |= bit;
    }
  } catch (const PythonError&) {
    PyErr_Clear();
    return std::nullopt;
  }
  return DispatchKeys(bits);
}

bool DispatchKeys::any_is_on() const { return (*included_keys() & bits_) != 0; }

}  // namespace kernel_grid::python
