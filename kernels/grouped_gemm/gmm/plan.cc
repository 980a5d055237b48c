#include "kernels/grouped_gemm/gmm/plan.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/grouped_gemm/gemv/plan.h"
#include "kernels/grouped_gemm/gmm/ampere/ampere_grid.h"
#include "kernels/grouped_gemm/gmm/blackwell/blackwell_grid.h"
#include "kernels/grouped_gemm/gmm/group_sizes.h"
#include "kernels/grouped_gemm/gmm/hopper/hopper_grid.h"
#include "kernels/grouped_gemm/slab/plan.h"

namespace kernel_grid::grouped_gemm {
namespace {

bool rows_are_aligned(const Matrices& matrices) {
  const auto address = [](const void* data) { return reinterpret_cast<uintptr_t>(data); };
  return (address(matrices.a) | address(matrices.b) | address(matrices.c)) % kRowAlignment == 0 &&
         (matrices.a_columns | matrices.c_columns) * sizeof(uint16_t) % kRowAlignment == 0;
}

// The routes that tests can force on any GPU.
enum class Forced { kNothing, kDecoding, kDecodingAndCublas };

Forced forced_route() {
  const char* value = std::getenv("GROUPED_GEMM_BACKEND");
  const std::string_view backend = value ? value : "";
  if (backend.empty()) return Forced::kNothing;
  require(backend == "cublas" || backend == "decode", "GROUPED_GEMM_BACKEND must be 'cublas', 'decode' or unset, got '",
          backend, "'");
  return backend == "decode" ? Forced::kDecoding : Forced::kDecodingAndCublas;
}

auto suits_operands(const GmmProblem& problem) {
  return [&](const auto& row) { return row.Element == to_string(problem.dtype) && row.transpose == problem.transpose; };
}

Params params_of(Caller& caller, const GmmProblem& problem, const TensorView& batch_sizes) {
  return {.matrices = problem.matrices,
          .sizes = sizes_for_kernel(caller, batch_sizes),
          .device = caller.device(),
          .multiprocessors = caller.gpu().sm_count,
          .keep_unowned_rows = problem.keep_unowned_rows};
}

// Hopper has two more kernels, for few rows and for small groups.
bool launch_gemv(Caller& caller, const GmmProblem& problem, const TensorView& batch_sizes) {
  const auto [a, b, c, rows, a_columns, c_columns] = problem.matrices;
  if (problem.transpose != Transpose::kB || problem.epilogue != Epilogue::kRound ||
      !gemv::suits(rows, batch_sizes.numel(), std::max(a_columns, c_columns))) {
    return false;
  }
  gemv::launch_product(caller, problem.dtype,
                       {.a = a,
                        .b = {.data = b, .rows = c_columns, .depth = a_columns},
                        .c = {c, problem.dtype},
                        .rows = rows,
                        .sizes = sizes_for_kernel(caller, batch_sizes)});
  return true;
}

bool launch_slab(Caller& caller, const GmmProblem& problem, const TensorView& batch_sizes) {
  const auto [a, b, c, rows, a_columns, c_columns] = problem.matrices;
  if (problem.transpose != Transpose::kB || !slab::suits_16_bits(rows, batch_sizes.numel(), c_columns)) return false;
  const auto product = problem.epilogue == Epilogue::kSwiglu ? slab::Product::kSwiglu : slab::Product::kPlain;
  slab::launch_product(caller, problem.dtype, product,
                       {.a = a,
                        .b = b,
                        .c = slab::output_of(contiguous_view(c, {rows, c_columns}, problem.dtype, caller.device())),
                        .rows = rows,
                        .depth = a_columns,
                        .zero_unowned_rows = !problem.keep_unowned_rows,
                        .sizes_are_settled = problem.sizes_are_settled,
                        .sizes = sizes_for_kernel(caller, batch_sizes)});
  return true;
}

}  // namespace

GmmProblem gmm_problem(const TensorView& a, const TensorView& b, const TensorView& c, Transpose transpose) {
  const auto narrow = [](int64_t size) { return static_cast<int32_t>(size); };
  return {a.dtype, transpose, {a.data, b.data, c.data, narrow(a.shape[0]), narrow(a.shape[1]), narrow(c.shape[-1])}};
}

bool has_own_kernel(const Device& device) {
  const auto any = [](const auto&) { return true; };
  return forced_route() != Forced::kDecodingAndCublas &&
         (best(hopper_grid::entries(), device.compute_capability, any) ||
          best(blackwell_grid::entries(), device.compute_capability, any));
}

bool multiplies_fp8(const Device& device) { return forced_route() == Forced::kNothing && slab::runs_on(device); }

bool launch_own_kernel(Caller& caller, const GmmProblem& problem, const TensorView& batch_sizes) {
  const Device& device = caller.gpu();
  if (!has_own_kernel(device) || !rows_are_aligned(problem.matrices)) return false;
  if (slab::runs_on(device) &&
      (launch_gemv(caller, problem, batch_sizes) || launch_slab(caller, problem, batch_sizes))) {
    return true;
  }

  const auto suits = suits_operands(problem);
  const auto* hopper = caller.find_best(
      hopper_grid::entries(), [&](const auto& row) { return suits(row) && row.epilogue == problem.epilogue; });
  if (!hopper && problem.epilogue != Epilogue::kRound) return false;
  Params params = params_of(caller, problem, batch_sizes);
  if (hopper) {
    params.workspace_bytes = sizeof(uint32_t);  // the counter of tiles
    params.workspace = caller.new_workspace(params.workspace_bytes);
    caller.launch(problem.epilogue == Epilogue::kSwiglu ? "gmm with SwiGLU" : "gmm", *hopper, params);
  } else {
    caller.launch_best("the sizing of gmm", blackwell_grid::entries(), suits,
                       blackwell::Args{params, &params.workspace_bytes});
    params.workspace = caller.new_workspace(params.workspace_bytes);
    caller.launch_best("gmm", blackwell_grid::entries(), suits, blackwell::Args{params});
  }
  return true;
}

void launch_portable_kernel(Caller& caller, const GmmProblem& problem, const TensorView& batch_sizes) {
  caller.launch_best("gmm", ampere_grid::entries(), suits_operands(problem), params_of(caller, problem, batch_sizes));
}

}  // namespace kernel_grid::grouped_gemm
