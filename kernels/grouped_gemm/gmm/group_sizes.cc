#include "kernels/grouped_gemm/gmm/group_sizes.h"

#include <cuda_runtime_api.h>

#include <algorithm>

#include "kernels/grouped_gemm/gmm/upload_grid.h"
#include "kernels/runtime/host/gpus.h"

namespace kernel_grid::grouped_gemm {
namespace {

int64_t group_size(const TensorView& batch_sizes, int64_t group) {
  const int64_t index = group * batch_sizes.strides[0];
  return batch_sizes.dtype == DType::kInt64 ? batch_sizes.as<int64_t>()[index] : batch_sizes.as<int32_t>()[index];
}

// As many CPU sizes as fit inline, from group `first` on.
GroupSizes inline_sizes(const TensorView& batch_sizes, int64_t first) {
  GroupSizes sizes{.groups =
                       static_cast<int32_t>(std::min<int64_t>(batch_sizes.numel() - first, GroupSizes::kMaxInline))};
  for (int i = 0; i < sizes.groups; ++i) sizes.inline_sizes[i] = group_size(batch_sizes, first + i);
  return sizes;
}

}  // namespace

void check_group_sizes(const TensorView& batch_sizes, int64_t rows) {
  check_ints(batch_sizes);
  check_ndim(batch_sizes, 1);
  check_range("the length of batch_sizes", batch_sizes.numel(), 0, kMaxSize);
  if (batch_sizes.on_gpu() || !batch_sizes.has_values) return;
  int64_t total = 0;
  for (int64_t group = 0; group < batch_sizes.numel(); ++group) {
    const int64_t size = group_size(batch_sizes, group);
    require(size >= 0, "batch_sizes must not be negative, got ", size, " at index ", group);
    require(size <= rows - total, "batch_sizes must sum to at most the ", rows, " rows of a, got ", size, " at index ",
            group, " with ", rows - total, " rows left");
    total += size;
  }
}

GroupSizes sizes_for_kernel(Caller& caller, const TensorView& batch_sizes) {
  const auto groups = static_cast<int32_t>(batch_sizes.numel());
  if (batch_sizes.on_gpu()) return {groups, batch_sizes.dtype == DType::kInt64, caller.contiguous(batch_sizes).data};
  if (!batch_sizes.has_values) return {groups};
  if (groups <= GroupSizes::kMaxInline) return inline_sizes(batch_sizes, 0);
  int32_t* uploaded = caller.new_ints(groups);
  for (int64_t first = 0; first < groups; first += GroupSizes::kMaxInline) {
    caller.launch_best("the upload of batch_sizes", upload_grid::entries(),
                       UploadArgs{inline_sizes(batch_sizes, first), uploaded + first});
  }
  return {groups, false, uploaded};
}

std::vector<int32_t> sizes_on_host(TensorView batch_sizes, int64_t rows, Stream stream) {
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

}  // namespace kernel_grid::grouped_gemm
