// A call on real tensors: memory comes from their framework, and kernels run on its current stream.
#pragma once

#include <forward_list>
#include <optional>
#include <vector>

#include "kernels/runtime/host/device_guard.h"
#include "python/runtime/call.h"
#include "python/runtime/tensor.h"

namespace kernel_grid::python {

// The GIL is released at the first launch, since a launch blocks while the stream's queue is full. It is taken again
// only if the operator needs the framework, and at the end.
class EagerCall final : public Call {
 public:
  EagerCall() { outputs_.reserve(kUsualOutputs); }

  // Tells autograd of the writes, and returns None, the one output, or a tuple of them.
  Object finish();

  Size size(PyObject* object, const char* name) override { return Size::fixed(to_int(object, name)); }
  TensorView new_scratch(const Shape& shape, DType dtype) override;
  void copy(const TensorView& target, const TensorView& source) override;
  const Device& gpu() override;
  void run_on_cpu(FunctionRef<void(int threads)> work) override;
  Size read_count(const TensorView& count) override;

 private:
  static constexpr int kUsualOutputs = 4;

  const TensorView& view(PyObject* object, const char* name, Use use) override;
  TensorView add_output(const Sizes& sizes, DType dtype) override;
  void add_none() override { outputs_.push_back(nullptr); }
  TensorView packed_copy(const TensorView& tensor) override;
  void start(const Launch& launch) override;
  void shrink_clusters() override;

  const Tensor& keep(Tensor tensor) { return tensors_.emplace_front(std::move(tensor)); }
  const Tensor& allocate(const Shape& shape, DType dtype, const char* name);
  const Tensor& owner_of(const TensorView& view) const;
  void enter_gpu();
  void hold_gil() { released_.reset(); }

  std::forward_list<Tensor> tensors_;
  const Tensor* leader_ = nullptr;  // the first argument
  std::vector<const Tensor*> outputs_;
  std::vector<const Tensor*> written_;
  std::optional<bool> allocates_quickly_;  // asked at the first allocation
  std::optional<DeviceGuard> guard_;
  Stream stream_ = nullptr;
  const Device* gpu_ = nullptr;
  std::optional<ReleaseGil> released_;  // last, so that the tensors are destroyed with the GIL held
};

}  // namespace kernel_grid::python
