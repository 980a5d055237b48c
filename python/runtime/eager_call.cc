#include "python/runtime/eager_call.h"

#include <algorithm>

#include "kernels/runtime/host/gpus.h"

namespace kernel_grid::python {

const TensorView& EagerCall::view(PyObject* object, const char* name, Use use) {
  const Tensor& tensor = tensors_.emplace_front(object, name);
  if (leader_ == nullptr) leader_ = &tensor;
  if (use == Use::kWrite) written_.push_back(&tensor);
  return tensor;
}

Object EagerCall::finish() {
  hold_gil();
  for (const Tensor* tensor : written_) tensor->mark_modified();
  const auto result = [](const Tensor* output) { return output ? output->object() : Object::none(); };
  if (outputs_.size() <= 1) return result(outputs_.empty() ? nullptr : outputs_[0]);
  Object tuple = Object::steal(PyTuple_New(outputs_.size()));
  for (size_t i = 0; i < outputs_.size(); ++i) PyTuple_SetItem(tuple.get(), i, result(outputs_[i]).release());
  return tuple;
}

const Tensor& EagerCall::allocate(const Shape& shape, DType dtype, const char* name) {
  hold_gil();
  if (!allocates_quickly_) allocates_quickly_ = leader_->can_allocate_quickly();
  return keep(leader_->new_empty(shape, dtype, name, *allocates_quickly_));
}

TensorView EagerCall::add_output(const Sizes& sizes, DType dtype) {
  return *outputs_.emplace_back(&allocate(values_of(sizes), dtype, "output"));
}

TensorView EagerCall::new_scratch(const Shape& shape, DType dtype) { return allocate(shape, dtype, "scratch"); }

const Tensor& EagerCall::owner_of(const TensorView& view) const {
  const auto owner = std::ranges::find_if(tensors_, [&](const Tensor& tensor) {
    return tensor.data == view.data && tensor.dtype == view.dtype && tensor.shape == view.shape &&
           tensor.strides == view.strides;
  });
  require<RuntimeError>(owner != tensors_.end(), "the framework can copy only whole tensors, got a part of ",
                        view.name);
  return *owner;
}

TensorView EagerCall::packed_copy(const TensorView& tensor) {
  hold_gil();
  return keep(owner_of(tensor).packed_copy());
}

void EagerCall::copy(const TensorView& target, const TensorView& source) {
  hold_gil();
  if (PyObject_SetItem(owner_of(target).object().get(), Py_Ellipsis, owner_of(source).object().get()) != 0) {
    throw PythonError();
  }
}

Size EagerCall::read_count(const TensorView& count) {
  hold_gil();
  const Object value = Object::steal(PyObject_CallNoArgs(owner_of(count).object().attr("item").get()));
  return size(value.get(), "the count");
}

void EagerCall::enter_gpu() {
  if (guard_) return;
  check_on_gpu(*leader_);
  hold_gil();
  stream_ = static_cast<Stream>(leader_->stream());
  guard_.emplace(device());
}

const Device& EagerCall::gpu() {
  enter_gpu();
  if (gpu_ == nullptr) gpu_ = &get_device(device(), stream_);
  return *gpu_;
}

void EagerCall::shrink_clusters() {
  kernel_grid::shrink_clusters(device(), stream_);
  gpu_ = nullptr;
}

void EagerCall::start(const Launch& launch) {
  enter_gpu();
  if (!released_) released_.emplace();
  const int status = launch.start(stream_);
  if (status == 0) return;
  if (is_cluster_refusal(status)) {
    fail<ClusterRefused>("the driver refused the cluster size of ", launch.what, " on ", gpu().sm_count, " SMs of ",
                         gpu());
  }
  check_cuda(status, concat("launching ", launch.what).c_str());
}

void EagerCall::run_on_cpu(FunctionRef<void(int)> work) {
  hold_gil();
  const int threads = leader_->cpu_threads();
  released_.emplace();
  work(threads);
}

}  // namespace kernel_grid::python
