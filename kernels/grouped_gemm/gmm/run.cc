#include "kernels/grouped_gemm/gmm/run.h"

#include <algorithm>
#include <vector>

#include "kernels/grouped_gemm/gmm/upload_grid.h"
#include "kernels/runtime/host/launch_best.h"

namespace kernel_grid::grouped_gemm {
namespace {

// As many CPU sizes as fit inline, from group `first` on.
GroupSizes inline_sizes(const TensorView& batch_sizes, int64_t first) {
  GroupSizes sizes{.groups =
                       static_cast<int32_t>(std::min<int64_t>(batch_sizes.numel() - first, GroupSizes::kMaxInline))};
  for (int i = 0; i < sizes.groups; ++i) sizes.inline_sizes[i] = group_size(batch_sizes, first + i);
  return sizes;
}

GroupSizes sizes_for_kernel(const TensorView& batch_sizes, const GmmPlan& plan, void* workspace, int device,
                            void* stream) {
  const auto groups = static_cast<int32_t>(batch_sizes.numel());
  if (batch_sizes.on_gpu()) return {groups, batch_sizes.dtype == DType::kInt64, batch_sizes.data};
  if (plan.upload_bytes == 0) return inline_sizes(batch_sizes, 0);
  for (int64_t first = 0; first < groups; first += GroupSizes::kMaxInline) {
    const UploadArgs args{inline_sizes(batch_sizes, first), static_cast<int32_t*>(workspace) + first};
    launch_best("gmm", upload_grid::entries(), [](const auto&) { return true; }, args, device, stream);
  }
  return {groups, false, workspace};
}

// Clamped as the kernels clamp them. Waits for the stream if they are on the GPU.
std::vector<int32_t> sizes_on_host(TensorView batch_sizes, int64_t rows, cudaStream_t stream) {
  std::vector<int64_t> copy;
  if (batch_sizes.on_gpu()) {
    cudaStreamCaptureStatus capture;
    check_cuda(cudaStreamIsCapturing(stream, &capture), "querying the stream");
    require<RuntimeError>(
        capture == cudaStreamCaptureStatusNone,
        "this gmm runs on cuBLAS, which needs batch_sizes on the host, so a CUDA graph can capture it "
        "only with batch_sizes on cpu");
    copy.resize(batch_sizes.numel());
    check_cuda(cudaMemcpyAsync(copy.data(), batch_sizes.data, copy.size() * size_of(batch_sizes.dtype),
                               cudaMemcpyDeviceToHost, stream),
               "copying batch_sizes");
    check_cuda(cudaStreamSynchronize(stream), "waiting for batch_sizes");
    batch_sizes.data = copy.data();
  }
  std::vector<int32_t> sizes(batch_sizes.numel());
  for (size_t group = 0; group < sizes.size(); ++group) {
    sizes[group] = std::clamp<int64_t>(group_size(batch_sizes, group), 0, rows);
    rows -= sizes[group];
  }
  return sizes;
}

}  // namespace

void run_gmm(const GmmProblem& problem, const GmmPlan& plan, const TensorView& batch_sizes, const Cublas* cublas,
             void* workspace, int device, void* stream_handle) {
  const DeviceGuard guard(device);
  const auto stream = static_cast<cudaStream_t>(stream_handle);
  auto* const memory = static_cast<std::byte*>(workspace);
  switch (plan.route) {
    case Route::kZeros:
      if (const size_t bytes = problem.c_shape.numel() * size_of(problem.dtype); bytes > 0) {
        check_cuda(cudaMemsetAsync(problem.matrices.c, 0, bytes, stream), "clearing c");
      }
      return;
    case Route::kCutlass: {
      const Params params{
          .matrices = problem.matrices,
          .sizes = sizes_for_kernel(batch_sizes, plan, workspace, device, stream),
          .workspace = memory + plan.upload_bytes,
          .workspace_bytes = plan.workspace_bytes - plan.upload_bytes,
          .device = device,
          .multiprocessors = get_device(device).sm_count,
      };
      return check_cuda(plan.launch(params, stream), "launching gmm");
    }
    case Route::kCublas:
      return multiply_with_cublas(*cublas, problem, sizes_on_host(batch_sizes, problem.matrices.rows, stream),
                                  {memory, plan.workspace_bytes}, device, stream);
  }
}

}  // namespace kernel_grid::grouped_gemm
