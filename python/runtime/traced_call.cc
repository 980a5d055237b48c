#include "python/runtime/traced_call.h"

#include "kernels/runtime/host/made_up_memory.h"

namespace kernel_grid::python {
namespace {

// Arguments take the even numbers of made-up allocations, and new tensors the odd ones.
constexpr int64_t of_argument(int64_t storage) { return 2 * storage; }
constexpr int64_t of_new_tensor(int64_t number) { return 2 * number + 1; }

}  // namespace

Object TracedCall::Symbol::to_python(Size size) {
  return size.formula() ? static_cast<const Symbol*>(size.formula())->symbol_ : make_int(size.value());
}

Size TracedCall::Symbol::apply(Step step, Size left, Size right, int64_t value) const {
  const auto function = step == Step::kAdd        ? PyNumber_Add
                        : step == Step::kSubtract ? PyNumber_Subtract
                        : step == Step::kMultiply ? PyNumber_Multiply
                                                  : PyNumber_FloorDivide;
  Object result = Object::steal(function(to_python(left).get(), to_python(right).get()));
  return {value, &call_.symbols_.emplace_back(call_, std::move(result))};
}

bool TracedCall::Symbol::is_less(Size left, Size right) const {
  const int answer = PyObject_RichCompareBool(to_python(left).get(), to_python(right).get(), Py_LT);
  if (answer < 0) throw PythonError();
  return answer == 1;
}

Object TracedCall::ask(const char* method, PyObject* argument) const {
  return Object::steal(PyObject_CallFunctionObjArgs(tracer_.attr(method).get(), argument, nullptr));
}

Size TracedCall::size(PyObject* object, const char* name) {
  const Size example = Size::fixed(to_int(ask("value_of", object).get(), name));
  if (PyLong_Check(object)) return example;
  return {example.value(), &symbols_.emplace_back(*this, Object::borrow(object))};
}

const TensorView& TracedCall::view(PyObject* object, const char* name, Use) {
  const Object layout = ask("layout_of", object);
  const auto number = [&](const char* field) { return to_int(layout.attr(field).get(), field); };
  const std::vector<Object> sizes = to_items(layout.attr("sizes").get(), name);
  require(sizes.size() <= Shape::kMaxDims, name, " may have at most ", Shape::kMaxDims, " dimensions, got ",
          sizes.size());

  Described& tensor = arguments_.emplace_back();
  tensor.name = name;
  tensor.dtype = dtype(layout.attr("dtype").get(), name);
  tensor.device = static_cast<int>(number("device"));
  tensor.has_values = false;
  tensor.formulas = tensor.own_formulas;
  for (const Object& each : sizes) {
    const Size traced = size(each.get(), name);
    tensor.own_formulas[tensor.ndim()] = traced.formula();
    tensor.shape.push_back(traced.value());
  }
  for (const int64_t stride : to_ints(layout.attr("strides").get(), name)) tensor.strides.push_back(stride);
  if (tensor.numel() > 0) tensor.data = made_up_address(of_argument(number("storage"))) + number("byte_offset");
  return tensor;
}

TensorView TracedCall::new_scratch(const Shape& shape, DType dtype) {
  return made_up_tensor(of_new_tensor(allocations_++), shape, dtype, device());
}

TensorView TracedCall::add_output(const Sizes& sizes, DType dtype) {
  const Object tuple = Object::steal(PyTuple_New(sizes.ndim()));
  for (int dim = 0; dim < sizes.ndim(); ++dim)
    PyTuple_SetItem(tuple.get(), dim, Symbol::to_python(sizes[dim]).release());
  require<TypeError>(dtype != DType::kOther, "an output cannot be allocated with an unknown dtype");
  add(make_tuple(tuple, framework().dtypes[static_cast<int>(dtype)]));
  return new_scratch(values_of(sizes), dtype);
}

void TracedCall::add(const Object& output) {
  if (PyList_Append(outputs_.get(), output.get()) != 0) throw PythonError();
}

Size TracedCall::read_count(const TensorView&) { return {0, &symbols_.emplace_back(*this, ask("new_count"))}; }

Object TracedCall::trace(FunctionRef<void()> op) {
  try {
    op();
  } catch (const WantsGpu&) {
  }
  return outputs_;
}

}  // namespace kernel_grid::python
