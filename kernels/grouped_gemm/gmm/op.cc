#include "kernels/grouped_gemm/gmm/op.h"

#include "kernels/grouped_gemm/clear.h"
#include "kernels/grouped_gemm/gmm/cublas.h"
#include "kernels/grouped_gemm/gmm/group_sizes.h"
#include "kernels/grouped_gemm/gmm/plan.h"

namespace kernel_grid::grouped_gemm {
namespace {

void check_dtype_of_a(const TensorView& tensor, const TensorView& a) {
  require<TypeError>(tensor.dtype == a.dtype, tensor.name, " must have the dtype of a (", a.dtype, "), got ",
                     tensor.dtype);
}

void check_matrix(const TensorView& tensor, int ndim) {
  check_ndim(tensor, ndim);
  check_contiguous(tensor);
  for (const int64_t size : tensor.shape) {
    require(size <= kMaxSize, tensor.name, " must have no size above ", kMaxSize, ", got shape ", tensor.shape);
  }
}

}  // namespace

void gmm(Caller& caller, const TensorView& a, const TensorView& b, const OnEitherDevice& batch_sizes, bool trans_a,
         bool trans_b, const Written* c, bool accumulate) {
  require(!accumulate || (trans_a && c != nullptr), "accumulate needs trans_a and a float32 c, got ",
          trans_a ? "no c" : "no trans_a");
  require(!(trans_a && trans_b), "at most one of trans_a and trans_b may be set, got both");
  check_dtype(a, {DType::kBFloat16, DType::kFloat16});
  check_matrix(a, 2);
  check_dtype_of_a(b, a);
  check_matrix(b, trans_a ? 2 : 3);
  check_group_sizes(batch_sizes, a.shape[0]);

  const int64_t rows = a.shape[0], a_columns = a.shape[1], groups = batch_sizes.numel();
  const int64_t c_columns = b.shape[trans_b ? -2 : -1];
  const Shape b_shape = trans_a   ? Shape{rows, c_columns}
                        : trans_b ? Shape{groups, c_columns, a_columns}
                                  : Shape{groups, a_columns, c_columns};
  require(b.shape == b_shape, "b must have shape ", b_shape, " to match a of shape ", a.shape, " and ", groups,
          " batch_sizes",
          trans_a   ? " with trans_a"
          : trans_b ? " with trans_b"
                    : "",
          ", got ", b.shape);
  const Size width = b.size(trans_b ? -2 : -1);
  const Sizes c_sizes = trans_a ? Sizes{batch_sizes.size(0), a.size(1), width} : Sizes{a.size(0), width};
  if (c != nullptr) {
    accumulate ? check_dtype(*c, {DType::kFloat32}) : check_dtype_of_a(*c, a);
    check_matrix(*c, c_sizes.ndim());
    check_shape(*c, values_of(c_sizes));
    check_no_overlap(*c, a);
    check_no_overlap(*c, b);
    check_no_overlap(*c, batch_sizes);
  }
  check_on_gpu(a);

  if (c != nullptr) caller.skip_output();
  const TensorView out = c ? TensorView(*c) : caller.new_output(c_sizes, a.dtype);
  if (rows == 0 || a_columns == 0 || c_columns == 0 || groups == 0) {
    if (!accumulate) clear(caller, out);
    return;
  }

  GmmProblem problem = gmm_problem(a, b, out, trans_a ? Transpose::kA : trans_b ? Transpose::kB : Transpose::kNone);
  if (accumulate) problem.epilogue = Epilogue::kAccumulate;
  multiply(caller, problem, batch_sizes);
}

void multiply(Caller& caller, const GmmProblem& problem, const TensorView& batch_sizes) {
  if (!launch_own_kernel(caller, problem, batch_sizes)) multiply_with_cublas(caller, problem, batch_sizes);
}

}  // namespace kernel_grid::grouped_gemm
