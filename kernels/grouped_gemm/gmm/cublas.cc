#include "kernels/grouped_gemm/gmm/cublas.h"

#include <map>
#include <mutex>

#include "kernels/grouped_gemm/gmm/group_sizes.h"
#include "kernels/runtime/host/gpus.h"

namespace kernel_grid::grouped_gemm {
namespace {

constexpr int kAsIs = 0;               // CUBLAS_OP_N
constexpr int kTransposed = 1;         // CUBLAS_OP_T
constexpr int kComputeFloat32 = 68;    // CUBLAS_COMPUTE_32F
constexpr int kDefaultAlgorithm = -1;  // CUBLAS_GEMM_DEFAULT
constexpr int kRoundOnce = 16;         // CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION

// What NVIDIA recommends for Hopper, which is enough for earlier GPUs too.
constexpr size_t kWorkspaceBytes = size_t{32} << 20;

void check(const Cublas& cublas, int status, const char* action) {
  if (status != 0) fail<RuntimeError>("cuBLAS error while ", action, ": ", cublas.status_text(status));
}

// A handle that no other thread is using. Handles are slow to create, so they return to a pool, and are never
// destroyed: at exit the driver may be gone first.
class BorrowedHandle {
 public:
  BorrowedHandle(const Cublas& cublas, int device) : device_(device) {
    const std::lock_guard lock(mutex_);
    if (auto idle = idle_.extract(device)) {
      handle_ = idle.mapped();
    } else {
      check(cublas, cublas.create(&handle_), "creating a handle");
      check(cublas, cublas.set_math_mode(handle_, kRoundOnce), "setting the math mode");
    }
  }
  ~BorrowedHandle() {
    const std::lock_guard lock(mutex_);
    idle_.emplace(device_, handle_);
  }
  BorrowedHandle(const BorrowedHandle&) = delete;
  BorrowedHandle& operator=(const BorrowedHandle&) = delete;

  Cublas::Handle get() const { return handle_; }

 private:
  static inline std::mutex mutex_;
  static inline std::multimap<int, Cublas::Handle> idle_;
  int device_;
  Cublas::Handle handle_ = nullptr;
};

// A row-major matrix, as it is stored.
struct Operand {
  const uint16_t* data;
  int columns;
  int operation;
};

// The sizes are valid: none is negative, and they sum to at most the number of rows.
void multiply_groups(const Cublas& cublas, const GmmProblem& problem, std::span<const int32_t> sizes,
                     std::span<std::byte> workspace, int device, cudaStream_t stream) {
  const BorrowedHandle handle(cublas, device);
  // In this order: a new stream resets the workspace.
  check(cublas, cublas.set_stream(handle.get(), stream), "setting the stream");
  check(cublas, cublas.set_workspace(handle.get(), workspace.data(), workspace.size()), "setting the workspace");

  const auto* a = static_cast<const uint16_t*>(problem.matrices.a);
  const auto* b = static_cast<const uint16_t*>(problem.matrices.b);
  auto* c = static_cast<char*>(problem.matrices.c);
  const bool accumulate = problem.epilogue == Epilogue::kAccumulate;
  const int64_t c_element_bytes = accumulate ? sizeof(float) : sizeof(uint16_t);
  const int a_columns = problem.matrices.a_columns, c_columns = problem.matrices.c_columns;
  const int64_t per_group = int64_t{a_columns} * c_columns;

  // c = left right, with `rows` rows. cuBLAS is column-major, so it is asked for the transpose.
  const auto multiply = [&](Operand left, Operand right, int rows, int depth) {
    const cudaDataType type = problem.dtype == DType::kFloat16 ? CUDA_R_16F : CUDA_R_16BF;
    const float one = 1, kept_of_c = accumulate;
    check(cublas,
          cublas.gemm(handle.get(), right.operation, left.operation, c_columns, rows, depth, &one, right.data, type,
                      right.columns, left.data, type, left.columns, &kept_of_c, c, accumulate ? CUDA_R_32F : type,
                      c_columns, kComputeFloat32, kDefaultAlgorithm),
          "multiplying");
  };
  const auto clear = [&](int64_t elements) {
    if (elements > 0) check_cuda(cudaMemsetAsync(c, 0, elements * c_element_bytes, stream), "clearing c");
  };

  int64_t unowned_rows = problem.matrices.rows;
  for (const int64_t size : sizes) {
    if (problem.transpose == Transpose::kA) {
      if (size == 0 && !accumulate) clear(per_group);
      if (size > 0) multiply({a, a_columns, kTransposed}, {b, c_columns, kAsIs}, a_columns, size);
      b += size * c_columns;
      c += per_group * c_element_bytes;
    } else {
      const bool transposed = problem.transpose == Transpose::kB;
      const Operand weights = transposed ? Operand{b, a_columns, kTransposed} : Operand{b, c_columns, kAsIs};
      if (size > 0) multiply({a, a_columns, kAsIs}, weights, size, a_columns);
      b += per_group;
      c += size * c_columns * c_element_bytes;
    }
    a += size * a_columns;
    unowned_rows -= size;
  }
  if (problem.transpose != Transpose::kA && !problem.keep_unowned_rows) clear(unowned_rows * c_columns);
}

}  // namespace

void multiply_with_cublas(Caller& caller, const GmmProblem& problem, const TensorView& batch_sizes) {
  const TensorView sizes = batch_sizes.on_gpu() ? caller.contiguous(batch_sizes) : batch_sizes;
  auto* const workspace = static_cast<std::byte*>(caller.new_workspace(kWorkspaceBytes));
  const int device = caller.device();
  caller.run_on_gpu("cuBLAS", [&](Stream stream) {
    const Cublas cublas = load_cublas();
    multiply_groups(cublas, problem, sizes_on_host(sizes, problem.matrices.rows, stream), {workspace, kWorkspaceBytes},
                    device, stream);
    return cudaSuccess;
  });
}

}  // namespace kernel_grid::grouped_gemm
