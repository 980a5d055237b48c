// Decides how a grouped GEMM runs.
#pragma once

#include "kernels/grouped_gemm/gmm/epilogue.h"
#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

// TMA needs every row to start at a multiple of this many bytes.
inline constexpr int kRowAlignment = 16;

// A call whose arguments have been checked.
struct GmmProblem {
  DType dtype;
  Transpose transpose;
  Matrices matrices;
  Epilogue epilogue = Epilogue::kRound;
  bool keep_unowned_rows = false;  // Params says what this allows.
  bool sizes_are_settled = false;  // slab::Args says what this promises.
};

// The tensors are contiguous, and have the shapes that `transpose` asks for.
GmmProblem gmm_problem(const TensorView& a, const TensorView& b, const TensorView& c, Transpose transpose);

// Whether the wheel has a kernel made for this GPU, and GROUPED_GEMM_BACKEND lets it run. Throws a ValueError if that
// variable has a value that means nothing.
bool has_own_kernel(const Device& device);

// The same for products in FP8, which are otherwise decoded to 16 bits.
bool multiplies_fp8(const Device& device);

// Launches one of our kernels for Hopper or Blackwell. It returns false, having done nothing, if none suits the GPU and
// the problem.
bool launch_own_kernel(Caller& caller, const GmmProblem& problem, const TensorView& batch_sizes);

// Launches the kernel that runs on every GPU from sm_80. Unlike cuBLAS it never waits for the sizes. The rows are
// aligned, and the epilogue is kRound.
void launch_portable_kernel(Caller& caller, const GmmProblem& problem, const TensorView& batch_sizes);

}  // namespace kernel_grid::grouped_gemm
