#include "python/runtime/tensor.h"

#include <memory>

#include "kernels/runtime/host/checks.h"
#include "kernels/runtime/host/parallel_for.h"

namespace kernel_grid::python {
namespace {

// The DLPack type code of each DType; the width is in kDTypes.
constexpr uint8_t kTypeCodes[kDTypeCount] = {kDLBool,          kDLUInt,        kDLInt,   kDLInt,    kDLInt,   kDLInt,
                                             kDLFloat8_e4m3fn, kDLFloat8_e5m2, kDLFloat, kDLBfloat, kDLFloat, kDLFloat};

DType from_dlpack(DLDataType type) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (type.code == kTypeCodes[i] && type.bits == kDTypes[i].bytes * 8 && type.lanes == 1)
      return static_cast<DType>(i);
  }
  return DType::kOther;
}

Object call(const Object& function, const Object& argument) {
  return Object::steal(PyObject_CallFunctionObjArgs(function.get(), argument.get(), nullptr));
}

int64_t call_for_int(const Object& function) {
  return PyLong_AsLongLong(Object::steal(PyObject_CallNoArgs(function.get())).get());
}

Object allocate(const QuickAllocator& allocator, int device, const Shape& shape, const Object& dtype) {
  const Object sizes = Object::steal(PyTuple_New(shape.ndim())), strides = Object::steal(PyTuple_New(shape.ndim()));
  uint64_t stride = 1;  // wraps only for a shape that torch refuses
  for (int dim = shape.ndim() - 1; dim >= 0; --dim) {
    PyTuple_SetItem(sizes.get(), dim, make_int(shape[dim]).release());
    PyTuple_SetItem(strides.get(), dim, make_int(static_cast<int64_t>(stride)).release());
    stride *= std::max<int64_t>(shape[dim], 1);
  }
  const Object& function = device == kCpu ? allocator.empty_strided_cpu : allocator.empty_strided_cuda;
  return Object::steal(PyObject_CallFunctionObjArgs(function.get(), sizes.get(), strides.get(), dtype.get(), nullptr));
}

[[noreturn]] void unreadable(const char* name) {
  fail<TypeError>(name, " must be a dense tensor in CPU or CUDA memory, got one that is not: ", take_error_message());
}

}  // namespace

Tensor::Tensor(PyObject* object, const char* name) : Tensor(Object::borrow(object), Framework::of(object, name), name) {
  if (framework_->is_torch() && call(framework_->is_neg, object_).get() == Py_True) {
    fail<ValueError>(name, " must hold its values as they are, got a negated view; call resolve_neg() on it");
  }
}

Tensor::Tensor(Object object, const Framework& framework, const char* argument)
    : object_(std::move(object)), framework_(&framework) {
  name = argument;
  const DLPackExchangeAPI& exchange = *framework.exchange;
  if (framework.is_torch() && exchange.dltensor_from_py_object_no_sync != nullptr) {
    DLTensor tensor;
    if (exchange.dltensor_from_py_object_no_sync(object_.get(), &tensor) != 0) unreadable(name);
    read(tensor);
  } else {
    // The owning form is the one that every framework must have. `object_` keeps the memory alive after it is deleted.
    DLManagedTensorVersioned* managed = nullptr;
    if (exchange.managed_tensor_from_py_object_no_sync(object_.get(), &managed) != 0) unreadable(name);
    const std::unique_ptr<DLManagedTensorVersioned, void (*)(DLManagedTensorVersioned*)> owner(
        managed->deleter != nullptr ? managed : nullptr, managed->deleter);
    read(managed->dl_tensor);
  }
}

void Tensor::read(const DLTensor& tensor) {
  const DLDeviceType kind = tensor.device.device_type;
  require(kind == kDLCPU || kind == kDLCUDAHost || kind == kDLCUDA, name,
          " must be on the CPU or a CUDA device, got DLPack device type ", static_cast<int>(kind));
  require(tensor.ndim <= Shape::kMaxDims, name, " may have at most ", Shape::kMaxDims, " dimensions, got ",
          tensor.ndim);
  device = kind == kDLCUDA ? tensor.device.device_id : kCpu;
  dtype = from_dlpack(tensor.dtype);
  for (int dim = 0; dim < tensor.ndim; ++dim) {
    shape.push_back(tensor.shape[dim]);
    strides.push_back(tensor.strides != nullptr ? tensor.strides[dim] : 1);
  }
  if (tensor.strides == nullptr) {
    for (int dim = tensor.ndim - 2; dim >= 0; --dim) strides[dim] = strides[dim + 1] * shape[dim + 1];
  }
  if (numel() == 0) return;
  data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  if (tensor.data == nullptr || lacks_storage()) {
    fail<TypeError>(name, " must hold data, got a ", type_name(object_.get()), " without memory");
  }
  check_aligned(*this, size_of(dtype));
}

// A slice of a wrapper, or of a parameter whose storage was freed, reports its offset from null as its address. Real
// memory is nearly always mapped above any such offset, which spares most calls the question.
bool Tensor::lacks_storage() const {
  constexpr uintptr_t kLargestOffset = uintptr_t{1} << 40;
  if (!framework_->is_torch() || reinterpret_cast<uintptr_t>(data) >= kLargestOffset) return false;
  const int64_t offset = call_for_int(object_.attr("storage_offset")) * call_for_int(object_.attr("element_size"));
  return reinterpret_cast<intptr_t>(data) == offset;
}

bool Tensor::can_allocate_quickly() const {
  const std::optional<QuickAllocator>& quick = framework_->quick_allocator;
  if (!quick || call_for_int(quick->function_modes) != 0 || call_for_int(quick->dispatch_modes) != 0) return false;
  return device == kCpu || (quick->current_gpu && call_for_int(quick->current_gpu) == device);
}

Tensor Tensor::new_empty(const Shape& sizes, DType type, const char* argument, bool quickly) const {
  require<TypeError>(type != DType::kOther, argument, " cannot be allocated with an unknown dtype");
  if (quickly) {
    const Object& torch_dtype = framework_->dtypes[static_cast<int>(type)];
    return {allocate(*framework_->quick_allocator, device, sizes, torch_dtype), *framework_, argument};
  }
  // The exchange API's own allocator is slower than `new_empty`, and its tensors cannot be resized. torch parses
  // separate sizes a third faster than a tuple of them, which only a scalar needs.
  const Object args = Object::steal(PyTuple_New(1 + std::max(sizes.ndim(), 1)));
  PyTuple_SetItem(args.get(), 0, Object(object_).release());
  if (sizes.ndim() == 0) PyTuple_SetItem(args.get(), 1, make_tuple().release());
  for (int dim = 0; dim < sizes.ndim(); ++dim) PyTuple_SetItem(args.get(), 1 + dim, make_int(sizes[dim]).release());
  PyObject* keywords = type == dtype ? nullptr : framework_->dtype_keywords[static_cast<int>(type)].get();
  PyObject* tensor = PyObject_Call(framework_->new_empty.get(), args.get(), keywords);
  return {Object::steal(tensor), *framework_, argument};
}

Tensor Tensor::packed_copy() const {
  const Object method = object_.attr(is_contiguous() ? "clone" : "contiguous");
  return {Object::steal(PyObject_CallNoArgs(method.get())), *framework_, name};
}

void* Tensor::stream() const {
  void* current = nullptr;
  if (on_gpu() && framework_->exchange->current_work_stream(kDLCUDA, device, &current) != 0) throw PythonError();
  return current;
}

int Tensor::cpu_threads() const {
  if (!framework_->get_num_threads) return default_thread_count();
  return static_cast<int>(call_for_int(framework_->get_num_threads));
}

void Tensor::mark_modified() const {
  call(framework_->bump_version, framework_->is_torch() ? make_tuple(object_) : object_);
}

}  // namespace kernel_grid::python
