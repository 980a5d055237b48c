// grouped_gemm._native: tensors in, checks, outputs and workspace from torch, launch.

#include "kernels/grouped_gemm/gmm/run.h"
#include "kernels/grouped_gemm/permute/permute.h"
#include "kernels/grouped_gemm/sinkhorn/sinkhorn.h"
#include "kernels/runtime/host/gpus.h"
#include "python/runtime/tensor.h"

namespace kernel_grid::python {
namespace {

namespace gg = grouped_gemm;

// `load` returns an object whose attributes are the addresses of the functions.
gg::Cublas load_cublas(PyObject* load) {
  const Object addresses = Object::steal(PyObject_CallNoArgs(load));
  const auto bind = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(to_int(addresses.attr(name).get(), name));
  };
  gg::Cublas cublas;
  bind(cublas.create, "create");
  bind(cublas.set_math_mode, "set_math_mode");
  bind(cublas.set_stream, "set_stream");
  bind(cublas.set_workspace, "set_workspace");
  bind(cublas.gemm, "gemm");
  bind(cublas.status_text, "status_text");
  return cublas;
}

Object gmm(PyObject* const* args) {
  const Tensor a(args[0], "a");
  const Tensor b = a.sibling(args[1], "b");
  const Tensor given_sizes(args[2], "batch_sizes");
  const std::optional<Tensor> given_c = a.optional_sibling(args[5], "c");
  gg::GmmProblem problem =
      gg::check_gmm(a, b, given_sizes, to_bool(args[3], "trans_a"), to_bool(args[4], "trans_b"), view_or_null(given_c));
  const gg::GmmPlan plan = gg::plan_gmm(problem, given_sizes.on_gpu(), get_device(a.device), gg::cublas_is_forced());
  const gg::Cublas cublas = plan.route == gg::Route::kCublas ? load_cublas(args[6]) : gg::Cublas{};

  const Tensor sizes = given_sizes.contiguous();
  const Tensor c = given_c ? *given_c : a.new_empty(problem.c_shape, a.dtype, "c");
  problem.matrices.c = c.data;
  const Workspace workspace(a, plan.workspace_bytes);
  void* const stream = a.stream();
  {
    const ReleaseGil unlocked;  // the cuBLAS route may wait for the GPU
    gg::run_gmm(problem, plan, sizes, &cublas, workspace.data(), a.device, stream);
  }
  if (given_c) c.mark_modified();
  return c.object();
}

Object permute(PyObject* const* args) {
  const Tensor input(args[0], "input_act");
  const Tensor indices = input.sibling(args[1], "indices");
  const Shape shape = gg::check_permute(input, indices, to_int(args[2], "num_out_tokens"));
  const size_t workspace_bytes = gg::permute_workspace_bytes(indices);

  const Tensor permuted = input.new_empty(shape, input.dtype);
  const Tensor row_id_map = input.new_empty({indices.numel()}, DType::kInt32);
  const Workspace workspace(input, workspace_bytes);
  gg::permute(input, indices, permuted, row_id_map, workspace.data(), workspace_bytes, input.stream());
  return make_tuple(permuted.object(), row_id_map.object());
}

Object unpermute(PyObject* const* args) {
  const Tensor permuted(args[0], "input_act");
  const Tensor row_id_map = permuted.sibling(args[1], "row_id_map");
  const std::optional<Tensor> probs = permuted.optional_sibling(args[2], "probs");
  const gg::TokenMap map{row_id_map, view_or_null(probs), to_int(args[3], "tokens"), to_int(args[4], "slots")};
  gg::check_unpermute(permuted, map);

  const Tensor out = permuted.new_empty({map.tokens, permuted.shape[1]}, permuted.dtype);
  gg::unpermute(permuted, map, out, permuted.stream());
  return out.object();
}

// The gradient of probs is computed if input_act is given. One that is not wanted comes back with no elements.
Object unpermute_backward(PyObject* const* args) {
  const Tensor gradient(args[0], "gradient");
  const Tensor row_id_map = gradient.sibling(args[1], "row_id_map");
  const std::optional<Tensor> probs = gradient.optional_sibling(args[2], "probs");
  const gg::TokenMap map{row_id_map, view_or_null(probs), gradient.shape[0], to_int(args[3], "slots")};
  const int64_t rows = to_int(args[4], "rows");
  const bool for_input = to_bool(args[5], "for_input");
  const std::optional<Tensor> permuted = gradient.optional_sibling(args[6], "input_act");
  gg::check_unpermute_backward(gradient, map, rows, view_or_null(permuted));

  const Tensor d_input = gradient.new_empty(for_input ? Shape{rows, gradient.shape[1]} : Shape{0}, gradient.dtype);
  const Tensor d_probs = gradient.new_empty(permuted ? Shape{map.tokens, map.slots} : Shape{0}, DType::kFloat32);
  const Workspace workspace(gradient, for_input ? rows : 0);
  gg::unpermute_backward(gradient, map, rows, view_or_null(permuted), for_input ? &d_input : nullptr,
                         permuted ? &d_probs : nullptr, workspace.data(), gradient.stream());
  return make_tuple(d_input.object(), d_probs.object());
}

Object sinkhorn(PyObject* const* args) {
  const Tensor cost(args[0], "cost");
  const double tolerance = to_double(args[1], "tol");
  const int64_t max_iters = to_int(args[2], "max_iters");
  const Workspace workspace(cost, gg::check_sinkhorn(cost, max_iters));
  gg::sinkhorn(cost, tolerance, max_iters, workspace.data(), cost.stream());
  cost.mark_modified();
  return Object::none();
}

PyMethodDef methods[] = {
    method<gmm, 7>("gmm", "(a, b, batch_sizes, trans_a, trans_b, c, load_cublas) -> c"),
    method<permute, 3>("permute", "(input_act, indices, num_out_tokens) -> (permuted, row_id_map)"),
    method<unpermute, 5>("unpermute", "(input_act, row_id_map, probs, tokens, slots) -> out"),
    method<unpermute_backward, 7>(
        "unpermute_backward", "(gradient, row_id_map, probs, slots, rows, for_input, input_act) -> (d_input, d_probs)"),
    method<sinkhorn, 3>("sinkhorn_", "(cost, tol, max_iters)"),
    {},
};

PyModuleDef module = {PyModuleDef_HEAD_INIT, "_native", nullptr, -1, methods, nullptr, nullptr, nullptr, nullptr};

}  // namespace
}  // namespace kernel_grid::python

PyMODINIT_FUNC PyInit__native() { return PyModule_Create(&kernel_grid::python::module); }
