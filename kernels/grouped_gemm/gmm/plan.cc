#include "kernels/grouped_gemm/gmm/plan.h"

#include <cstdlib>

#include "kernels/grouped_gemm/gmm/blackwell/blackwell_grid.h"
#include "kernels/grouped_gemm/gmm/group_sizes.h"
#include "kernels/grouped_gemm/gmm/hopper/hopper_grid.h"

namespace kernel_grid::grouped_gemm {
namespace {

// TMA needs every row to start on a 16-byte boundary.
bool rows_are_aligned(const Matrices& matrices) {
  const auto address = [](const void* data) { return reinterpret_cast<uintptr_t>(data); };
  return (address(matrices.a) | address(matrices.b) | address(matrices.c)) % 16 == 0 &&
         (matrices.a_columns | matrices.c_columns) % 8 == 0;
}

bool cublas_is_forced() {
  const char* value = std::getenv("GROUPED_GEMM_BACKEND");
  const std::string_view backend = value ? value : "";
  require(backend.empty() || backend == "cublas", "GROUPED_GEMM_BACKEND must be 'cublas' or unset, got '", backend,
          "'");
  return !backend.empty();
}

}  // namespace

bool has_own_kernel(const Device& device) {
  const auto any = [](const auto&) { return true; };
  return !cublas_is_forced() && (best(hopper_grid::entries(), device.compute_capability, any) ||
                                 best(blackwell_grid::entries(), device.compute_capability, any));
}

bool launch_own_kernel(Caller& caller, const GmmProblem& problem, const TensorView& batch_sizes) {
  const Device& device = caller.gpu();
  if (!has_own_kernel(device) || !rows_are_aligned(problem.matrices)) return false;
  const auto suits = [&](const auto& row) {
    return row.Element == to_string(problem.dtype) && row.transpose == problem.transpose;
  };
  Params params{.matrices = problem.matrices,
                .sizes = sizes_for_kernel(caller, batch_sizes),
                .device = caller.device(),
                .multiprocessors = device.sm_count};
  if (const auto* entry = caller.find_best(hopper_grid::entries(), suits)) {
    params.workspace_bytes = sizeof(uint32_t);  // the counter of tiles
    params.workspace = caller.new_workspace(params.workspace_bytes);
    caller.launch("gmm", *entry, params);
  } else {
    caller.launch_best("the sizing of gmm", blackwell_grid::entries(), suits,
                       blackwell::Args{params, &params.workspace_bytes});
    params.workspace = caller.new_workspace(params.workspace_bytes);
    caller.launch_best("gmm", blackwell_grid::entries(), suits, blackwell::Args{params});
  }
  return true;
}

}  // namespace kernel_grid::grouped_gemm
