#include "python/moe_ops/call.h"

#include <algorithm>

namespace kernel_grid::python {

const Tensor& MoeCall::tensor(PyObject* object, const char* name) {
  return keep(tensors_.empty() ? Tensor(object, name) : tensors_.front().sibling(object, name));
}

const Tensor* MoeCall::optional_tensor(PyObject* object, const char* name) {
  return object == Py_None ? nullptr : &tensor(object, name);
}

std::vector<TensorView> MoeCall::tensors(PyObject* list, const char* name) {
  const std::vector<Object> items = to_items(list, name);
  std::vector<TensorView> views;
  views.reserve(items.size());
  for (const Object& item : items) views.push_back(tensor(item.get(), name));
  return views;
}

std::vector<TensorView> MoeCall::nonempty_tensors(PyObject* list, const char* name) {
  std::vector<TensorView> views = tensors(list, name);
  require(!views.empty(), name, " must hold at least one tensor, got none");
  return views;
}

std::vector<TensorView> MoeCall::destinations(PyObject* list, const char* name) {
  std::vector<TensorView> views = tensors(list, name);
  for (auto added = tensors_.end() - views.size(); added != tensors_.end(); ++added) destinations_.push_back(&*added);
  return views;
}

DType MoeCall::dtype(PyObject* object, const char* name) const {
  return tensors_.front().framework().to_dtype(object, name);
}

Object MoeCall::finish() const {
  for (const Tensor* destination : destinations_) destination->mark_modified();
  if (outputs_.size() <= 1) return outputs_.empty() ? Object::none() : outputs_[0]->object();
  Object tuple = Object::steal(PyTuple_New(outputs_.size()));
  for (size_t i = 0; i < outputs_.size(); ++i) PyTuple_SetItem(tuple.get(), i, Object(outputs_[i]->object()).release());
  return tuple;
}

TensorView MoeCall::contiguous(const TensorView& argument) {
  if (argument.is_contiguous()) return argument;
  const auto owner = std::ranges::find_if(tensors_, [&](const Tensor& tensor) {
    return tensor.data == argument.data && tensor.dtype == argument.dtype && tensor.shape == argument.shape &&
           tensor.strides == argument.strides;
  });
  return keep(owner->contiguous());
}

TensorView MoeCall::new_output(const Shape& shape, DType dtype) {
  return *outputs_.emplace_back(&keep(tensors_.front().new_empty(shape, dtype)));
}

TensorView MoeCall::new_scratch(int64_t count, DType dtype) {
  return keep(tensors_.front().new_empty({count}, dtype, "workspace"));
}

void MoeCall::run(const std::function<void(const moe::Execution&)>& work) {
  const Tensor& first = tensors_.front();
  const moe::Execution on{first.device, first.stream(), first.on_gpu() ? 1 : first.cpu_threads()};
  const ReleaseGil released;
  work(on);
}

int32_t MoeCall::run_and_read(const std::function<void(const moe::Execution&, int32_t*)>& work) {
  const Tensor result = tensors_.front().new_empty({1}, DType::kInt32, "workspace");
  run([&](const moe::Execution& on) { work(on, result.as<int32_t>()); });
  const Object value = Object::steal(PyObject_CallNoArgs(result.object().attr("item").get()));
  return static_cast<int32_t>(to_int(value.get(), "the count"));
}

}  // namespace kernel_grid::python
