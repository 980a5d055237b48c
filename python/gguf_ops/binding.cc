// gguf_ops._native, in CPython's limited API. Arguments are positional, in the order of the public functions.
#include "kernels/gguf/cpu/huge_pages.h"
#include "kernels/gguf/ops.h"
#include "kernels/gguf/rows.h"
#include "python/runtime/tensor.h"

namespace kernel_grid::python {
namespace {

Tensor with_regular_rows(const Tensor& tensor) { return gguf::has_regular_rows(tensor) ? tensor : tensor.contiguous(); }

Tensor new_output(const Tensor& like, const Shape& shape, DType dtype) {
  Tensor out = like.new_empty(shape, dtype);
  if (!out.on_gpu()) gguf::prefer_huge_pages(out.data, out.numel() * size_of(dtype));
  return out;
}

// Calls work(execution) for the device of `tensor`, while other Python threads may run.
template <class Work>
void run_for(const Tensor& tensor, Work work) {
  const gguf::Execution execution{tensor.stream(), tensor.on_gpu() ? 1 : tensor.cpu_threads()};
  const ReleaseGil released;
  work(execution);
}

Object dequantize(PyObject* const* args) {
  const Tensor data(args[0], "data");
  const gguf::QType& qtype = gguf::find_qtype(to_int(args[1], "qtype"));
  const DType dtype = data.framework().to_dtype(args[2], "dtype");
  const std::optional<Tensor> given = data.optional_sibling(args[3], "out");
  const Shape shape = gguf::check_dequantize(data, qtype, dtype);
  if (given) gguf::check_dequantize_out(*given, data, shape, dtype);

  const Tensor rows = with_regular_rows(data), out = given ? *given : new_output(data, shape, dtype);
  run_for(data, [&](gguf::Execution execution) { gguf::dequantize(rows, qtype, out, execution); });
  if (given) out.mark_modified();
  return out.object();
}

Object embed(PyObject* const* args) {
  const Tensor data(args[1], "data"), ids = data.sibling(args[0], "ids");
  const gguf::QType& qtype = gguf::find_qtype(to_int(args[2], "qtype"));
  const DType dtype = data.framework().to_dtype(args[3], "dtype");
  const Shape shape = gguf::check_embed(ids, data, qtype, dtype);

  const Tensor flat_ids = ids.contiguous(), rows = with_regular_rows(data), out = new_output(data, shape, dtype);
  run_for(data, [&](gguf::Execution execution) { gguf::embed(flat_ids, rows, qtype, out, execution); });
  return out.object();
}

Object quantize(PyObject* const* args) {
  const Tensor x(args[0], "x");
  const gguf::QType& qtype = gguf::find_encodable_qtype(to_int(args[1], "qtype"));
  const Shape shape = gguf::check_quantize(x, qtype);

  const Tensor rows = with_regular_rows(x), out = new_output(x, shape, DType::kUInt8);
  run_for(x, [&](gguf::Execution execution) { gguf::quantize(rows, qtype, out, execution); });
  return out.object();
}

Object rmsnorm(PyObject* const* args) {
  const Tensor x(args[0], "x"), weight = x.sibling(args[1], "weight");
  const double eps = to_double(args[2], "eps");
  gguf::check_rmsnorm(x, weight, eps);

  const Tensor rows = with_regular_rows(x), flat_weight = weight.contiguous(), out = new_output(x, x.shape, x.dtype);
  run_for(x, [&](gguf::Execution execution) { gguf::rmsnorm(rows, flat_weight, eps, out, execution); });
  return out.object();
}

Object rope(PyObject* const* args) {
  const Tensor x(args[0], "x");
  const gguf::RopeOptions options{to_int(args[1], "rotary_dim"), to_int(args[2], "start_pos"),
                                  to_double(args[3], "freq_base"), to_bool(args[4], "interleaved")};
  gguf::check_rope(x, options);

  run_for(x, [&](gguf::Execution execution) { gguf::rope_in_place(x, options, execution); });
  x.mark_modified();
  return Object::none();
}

Object block_size(PyObject* const* args) {
  const int64_t id = to_int(args[0], "qtype");
  const gguf::QType& qtype = to_bool(args[1], "to_encode") ? gguf::find_encodable_qtype(id) : gguf::find_qtype(id);
  return make_tuple(make_int(qtype.block_elements), make_int(qtype.block_bytes));
}

PyMethodDef methods[] = {
    method<dequantize, 4>("dequantize"),
    method<embed, 4>("embed"),
    method<quantize, 2>("quantize"),
    method<rmsnorm, 3>("rmsnorm"),
    method<rope, 5>("rope_"),
    method<block_size, 2>("block_size", "(qtype, to_encode) -> (elements, bytes)"),
    {},
};

PyModuleDef module = {PyModuleDef_HEAD_INIT, "_native", nullptr, -1, methods, nullptr, nullptr, nullptr, nullptr};

}  // namespace
}  // namespace kernel_grid::python

PyMODINIT_FUNC PyInit__native() { return PyModule_Create(&kernel_grid::python::module); }
