// moe_ops._native, in CPython's limited API. Arguments are positional, and errors use their public names.
#include "python/moe_ops/call.h"

namespace kernel_grid::python {
namespace {

using Arguments = PyObject* const*;

std::optional<int64_t> to_chunk_rows(PyObject* object) {
  return object == Py_None ? std::nullopt : std::optional(to_int(object, "subbatch_rows"));
}

std::vector<int64_t> to_counts(PyObject* object) { return to_ints(object, "tokens_per_expert"); }

// Each function reads its leading tensor in a statement of its own, so that the others are compared with that one.

void swiglu_scale(MoeCall& call, Arguments args) {
  const Tensor& x = call.tensor(args[0], "x");
  moe::swiglu_scale(call, x, call.tensor(args[1], "scale"));
}

void swiglu_scale_backward(MoeCall& call, Arguments args) {
  const Tensor& x = call.tensor(args[0], "x");
  moe::swiglu_backward(call, x, &call.tensor(args[1], "scale"), call.tensor(args[2], "g"));
}

void swiglu_backward(MoeCall& call, Arguments args) {
  const Tensor& x = call.tensor(args[0], "x");
  moe::swiglu_backward(call, x, nullptr, call.tensor(args[1], "g"));
}

void swiglu_quantize(MoeCall& call, Arguments args) {
  const Tensor& x = call.tensor(args[0], "x");
  moe::swiglu_quantize(call, x, call.optional_tensor(args[1], "prob"),
                       {to_bool(args[2], "using_pow2_scaling"), to_bool(args[3], "use_ue8m0")});
}

void transpose_split_quantize(MoeCall& call, Arguments args) {
  const Tensor& x = call.tensor(args[0], "x");
  moe::transpose_split_quantize(call, x, call.optional_tensor(args[1], "input_scales"),
                                call.destinations(args[2], "outs"), call.destinations(args[3], "scales"),
                                to_counts(args[4]), {to_bool(args[5], "pow_2_scales"), to_bool(args[6], "use_ue8m0")});
}

void stack_quantize(MoeCall& call, Arguments args) {
  moe::stack_quantize(call, call.nonempty_tensors(args[0], "X"), to_bool(args[1], "transpose"),
                      {to_bool(args[2], "using_pow2_scaling"), to_bool(args[3], "using_ue8m0_scale")},
                      to_bool(args[4], "output_scale_transpose"));
}

void unzip(MoeCall& call, Arguments args) {
  const Tensor& x = call.tensor(args[0], "X");
  moe::unzip(call, x, call.optional_tensor(args[1], "Xscale"), call.tensor(args[2], "ids"),
             call.tensor(args[3], "probs"), to_int(args[4], "num_experts"), to_counts(args[5]),
             to_int(args[6], "padding_multiplex"), to_bool(args[7], "fill_output"));
}

void unzip_gather(MoeCall& call, Arguments args) {
  const Tensor& x = call.tensor(args[0], "x");
  moe::unzip_gather(call, x, call.optional_tensor(args[1], "x_scale"), call.tensor(args[2], "rowmap"),
                    to_int(args[3], "expert_id"), to_counts(args[4]), to_int(args[5], "padding_multiplex"));
}

void unzip_slice(MoeCall& call, Arguments args) {
  const Tensor& x = call.tensor(args[0], "x");
  moe::unzip_slice(call, x, call.tensor(args[1], "rowmap"), to_int(args[2], "num_experts"),
                   to_int(args[3], "total_unzipped_rows"), to_int(args[4], "start_idx"), to_int(args[5], "end_idx"));
}

void zip_add(MoeCall& call, Arguments args) {
  const std::vector<TensorView> acc = call.destinations(args[0], "acc");
  require(!acc.empty(), "acc must hold at least one tensor, got none");
  moe::zip_add(call, acc, call.tensor(args[1], "rows"), call.tensor(args[2], "idx"), to_int(args[3], "zipped_rows"),
               to_chunk_rows(args[4]));
}

void zip_prob(MoeCall& call, Arguments args) {
  const std::vector<TensorView> probs = call.nonempty_tensors(args[0], "probs");
  moe::zip_prob(call, probs, call.tensor(args[1], "rowmap"), call.tensor(args[2], "ids"), to_chunk_rows(args[3]));
}

void merge_cast(MoeCall& call, Arguments args) {
  const std::vector<TensorView> chunks = call.nonempty_tensors(args[0], "x");
  moe::merge_cast(call, chunks, call.dtype(args[1], "dtype"));
}

void router_metadata(MoeCall& call, Arguments args) {
  const Tensor& ids = call.tensor(args[0], "ids");
  moe::router_metadata(call, ids, call.tensor(args[1], "expert_cumsum"), to_int(args[2], "K"));
}

void count_cumsum(MoeCall& call, Arguments args) {
  moe::count_cumsum(call, call.tensor(args[0], "x"), to_int(args[1], "E"), to_bool(args[2], "do_cumsum"));
}

void filter_scores(MoeCall& call, Arguments args) {
  const Tensor& probs = call.tensor(args[0], "probs");
  moe::filter_scores(call, probs, call.tensor(args[1], "ids"));
}

void filter_scores_backward(MoeCall& call, Arguments args) {
  const Tensor& ids = call.tensor(args[0], "ids");
  moe::filter_scores_backward(call, ids, call.tensor(args[1], "g"));
}

void rotary(MoeCall& call, Arguments args) {
  const Tensor& x = call.tensor(args[0], "x");
  moe::rotary(call, x, call.tensor(args[1], "freqs"), to_bool(args[2], "inverse"));
}

template <void (*Operator)(MoeCall&, Arguments)>
Object as_call(Arguments args) {
  MoeCall call;
  Operator(call, args);
  return call.finish();
}

PyMethodDef methods[] = {
    method<as_call<swiglu_scale>, 2>("swiglu_scale"),
    method<as_call<swiglu_scale_backward>, 3>("swiglu_scale_backward"),
    method<as_call<swiglu_backward>, 2>("swiglu_backward"),
    method<as_call<swiglu_quantize>, 4>("swiglu_quantize"),
    method<as_call<transpose_split_quantize>, 7>("transpose_split_quantize"),
    method<as_call<stack_quantize>, 5>("stack_quantize"),
    method<as_call<unzip>, 8>("unzip"),
    method<as_call<unzip_gather>, 6>("unzip_gather"),
    method<as_call<unzip_slice>, 6>("unzip_slice"),
    method<as_call<zip_add>, 5>("zip_add"),
    method<as_call<zip_prob>, 4>("zip_prob"),
    method<as_call<merge_cast>, 2>("merge_cast"),
    method<as_call<router_metadata>, 3>("router_metadata"),
    method<as_call<count_cumsum>, 3>("count_cumsum"),
    method<as_call<filter_scores>, 2>("filter_scores"),
    method<as_call<filter_scores_backward>, 2>("filter_scores_backward"),
    method<as_call<rotary>, 3>("rotary"),
    {},
};

PyModuleDef module = {PyModuleDef_HEAD_INIT, "_native", nullptr, 0, methods};

}  // namespace
}  // namespace kernel_grid::python

PyMODINIT_FUNC PyInit__native() { return PyModuleDef_Init(&kernel_grid::python::module); }
