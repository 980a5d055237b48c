// A call on fake or meta tensors. The operator makes its checks and asks for its outputs, and nothing runs.
#pragma once

#include <deque>
#include <vector>

#include "python/runtime/call.h"

namespace kernel_grid::python {

class TracedCall final : public Call {
 public:
  // `tracer` is a Tracer of _runtime/tracing.py, which knows torch's symbolic sizes.
  explicit TracedCall(PyObject* tracer) : tracer_(Object::borrow(tracer)) {}

  // Runs an operator until it returns or wants the GPU. Gives a list with (sizes, dtype) or None for each output.
  Object trace(FunctionRef<void()> op);

  Size size(PyObject* object, const char* name) override;
  TensorView new_scratch(const Shape& shape, DType dtype) override;
  void copy(const TensorView&, const TensorView&) override {}
  const Device& gpu() override { throw WantsGpu(); }
  void run_on_cpu(FunctionRef<void(int)>) override {}
  Size read_count(const TensorView&) override;

 private:
  struct WantsGpu {};

  // A torch.SymInt.
  class Symbol final : public Formula {
   public:
    Symbol(TracedCall& call, Object symbol) : call_(call), symbol_(std::move(symbol)) {}
    Size apply(Step step, Size left, Size right, int64_t value) const override;
    bool is_less(Size left, Size right) const override;
    static Object to_python(Size size);

   private:
    TracedCall& call_;
    Object symbol_;
  };

  struct Described : TensorView {
    const Formula* own_formulas[Shape::kMaxDims];
  };

  bool is_traced() const override { return true; }
  const TensorView& view(PyObject* object, const char* name, Use) override;
  TensorView add_output(const Sizes& sizes, DType dtype) override;
  void add_none() override { add(Object::none()); }
  TensorView packed_copy(const TensorView& tensor) override { return new_scratch(tensor.shape, tensor.dtype); }
  void start(const Launch&) override {}
  void shrink_clusters() override {}

  Object ask(const char* method, PyObject* argument = nullptr) const;
  void add(const Object& output);

  Object tracer_;
  Object outputs_ = Object::steal(PyList_New(0));
  std::deque<Symbol> symbols_;
  std::deque<Described> arguments_;
  int64_t allocations_ = 0;
};

}  // namespace kernel_grid::python
