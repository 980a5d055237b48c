#include "kernels/grouped_gemm/gmm/plan.h"

#include <cstdlib>

#include "kernels/grouped_gemm/gmm/blackwell/blackwell_grid.h"
#include "kernels/grouped_gemm/gmm/hopper/hopper_grid.h"
#include "kernels/runtime/device/host_device.h"
#include "kernels/runtime/host/checks.h"

namespace kernel_grid::grouped_gemm {
namespace {

// Kernels count in 32 bits, and round sizes up to whole tiles.
constexpr int64_t kMaxSize = (int64_t{1} << 31) - 1024;

constexpr size_t kWorkspaceAlignment = 256;
constexpr size_t kCublasWorkspaceBytes = size_t{32} << 20;

void check_matrix(const TensorView& tensor, const TensorView& a, int ndim) {
  require<TypeError>(tensor.dtype == a.dtype, tensor.name, " must have the dtype of a (", a.dtype, "), got ",
                     tensor.dtype);
  check_ndim(tensor, ndim);
  check_contiguous(tensor);
  check_same_device(tensor, a);
  for (const int64_t size : tensor.shape) {
    require(size <= kMaxSize, tensor.name, " must have no size above ", kMaxSize, ", got shape ", tensor.shape);
  }
}

void check_host_sizes(const TensorView& batch_sizes, int64_t rows) {
  int64_t total = 0;
  for (int64_t group = 0; group < batch_sizes.numel(); ++group) {
    const int64_t size = group_size(batch_sizes, group);
    require(size >= 0, "batch_sizes must not be negative, got ", size, " at index ", group);
    require(size <= rows - total, "batch_sizes must sum to at most the ", rows, " rows of a, got ", size, " at index ",
            group, " with ", rows - total, " rows left");
    total += size;
  }
}

// TMA needs every row to start on a 16-byte boundary.
bool rows_are_aligned(const Matrices& matrices) {
  const auto address = [](const void* data) { return reinterpret_cast<uintptr_t>(data); };
  return (address(matrices.a) | address(matrices.b) | address(matrices.c)) % 16 == 0 &&
         (matrices.a_columns | matrices.c_columns) % 8 == 0;
}

template <class Entry>
const Entry* find_variant(std::span<const Entry> entries, const GmmProblem& problem, const Device& device) {
  return kernel_grid::best(entries, device.compute_capability, [&](const Entry& entry) {
    return entry.row.Element == to_string(problem.dtype) && entry.row.transpose == problem.transpose;
  });
}

}  // namespace

int64_t group_size(const TensorView& batch_sizes, int64_t group) {
  const int64_t index = group * batch_sizes.strides[0];
  return batch_sizes.dtype == DType::kInt64 ? batch_sizes.as<int64_t>()[index] : batch_sizes.as<int32_t>()[index];
}

GmmProblem check_gmm(const TensorView& a, const TensorView& b, const TensorView& batch_sizes, bool trans_a,
                     bool trans_b, const TensorView* c) {
  require(!(trans_a && trans_b), "at most one of trans_a and trans_b may be set, got both");
  check_dtype(a, {DType::kBFloat16, DType::kFloat16});
  check_matrix(a, a, 2);
  check_matrix(b, a, trans_a ? 2 : 3);
  check_dtype(batch_sizes, {DType::kInt32, DType::kInt64});
  check_ndim(batch_sizes, 1);

  const int64_t rows = a.shape[0], a_columns = a.shape[1], groups = batch_sizes.numel();
  const int64_t c_columns = b.shape[trans_b ? -2 : -1];
  check_range("the length of batch_sizes", groups, 0, kMaxSize);
  const Shape b_shape = trans_a   ? Shape{rows, c_columns}
                        : trans_b ? Shape{groups, c_columns, a_columns}
                                  : Shape{groups, a_columns, c_columns};
  require(b.shape == b_shape, "b must have shape ", b_shape, " to match a of shape ", a.shape, " and ", groups,
          " batch_sizes",
          trans_a   ? " with trans_a"
          : trans_b ? " with trans_b"
                    : "",
          ", got ", b.shape);
  const Shape c_shape = trans_a ? Shape{groups, a_columns, c_columns} : Shape{rows, c_columns};

  if (c != nullptr) {
    check_matrix(*c, a, c_shape.ndim());
    check_shape(*c, c_shape);
    for (const TensorView* input : {&a, &b, &batch_sizes}) check_no_overlap(*c, *input);
  }
  if (batch_sizes.on_gpu()) {
    check_same_device(batch_sizes, a);
  } else {
    check_host_sizes(batch_sizes, rows);
  }
  check_on_gpu(a);

  const auto narrow = [](int64_t size) { return static_cast<int32_t>(size); };
  return {
      .dtype = a.dtype,
      .transpose = trans_a   ? Transpose::kA
                   : trans_b ? Transpose::kB
                             : Transpose::kNone,
      .matrices = {a.data, b.data, c ? c->data : nullptr, narrow(rows), narrow(a_columns), narrow(c_columns)},
      .groups = narrow(groups),
      .c_shape = c_shape,
  };
}

GmmPlan plan_gmm(const GmmProblem& problem, bool sizes_on_gpu, const Device& device, bool force_cublas) {
  const Matrices& matrices = problem.matrices;
  if (matrices.rows == 0 || matrices.a_columns == 0 || matrices.c_columns == 0 || problem.groups == 0) {
    return {Route::kZeros};
  }
  if (!force_cublas && rows_are_aligned(matrices)) {
    const size_t groups = problem.groups;
    const bool uploads = !sizes_on_gpu && groups > GroupSizes::kMaxInline;
    const size_t upload_bytes = uploads ? round_up(groups * sizeof(int32_t), kWorkspaceAlignment) : 0;
    if (const auto* entry = find_variant(hopper_grid::entries(), problem, device)) {
      const size_t counter_bytes = sizeof(uint32_t);
      return {Route::kCutlass, upload_bytes + counter_bytes, upload_bytes, entry->name, entry->launch};
    }
    if (const auto* entry = find_variant(blackwell_grid::entries(), problem, device)) {
      // Bounds, which the launcher verifies: tensor maps for each multiprocessor, and arguments for each group.
      const size_t cutlass_bytes = 1024 * device.sm_count + 128 * groups;
      return {Route::kCutlass, upload_bytes + cutlass_bytes, upload_bytes, entry->name, entry->launch};
    }
  }
  return {Route::kCublas, kCublasWorkspaceBytes};
}

bool cublas_is_forced() {
  const char* value = std::getenv("GROUPED_GEMM_BACKEND");
  const std::string_view backend = value ? value : "";
  require(backend.empty() || backend == "cublas", "GROUPED_GEMM_BACKEND must be 'cublas' or unset, got '", backend,
          "'");
  return !backend.empty();
}

}  // namespace kernel_grid::grouped_gemm
