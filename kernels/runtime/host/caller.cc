#include "kernels/runtime/host/caller.h"

#include <utility>

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid {

TensorView Caller::new_output(const Sizes& sizes, DType dtype) {
  return collected_ ? collected_->emplace_back(new_scratch(values_of(sizes), dtype)) : add_output(sizes, dtype);
}

void Caller::skip_output() {
  if (collected_) {
    collected_->emplace_back();
  } else {
    add_none();
  }
}

void* Caller::new_workspace(size_t bytes) {
  if (bytes == 0) return nullptr;
  const TensorView memory = new_scratch({static_cast<int64_t>(bytes + kWorkspaceAlignment - 1)}, DType::kUInt8);
  return reinterpret_cast<void*>(round_up(reinterpret_cast<uintptr_t>(memory.data), kWorkspaceAlignment));
}

TensorView Caller::contiguous(const TensorView& tensor, int alignment) {
  if (tensor.is_contiguous() && tensor.is_aligned(alignment)) return tensor;
  TensorView copy = packed_copy(tensor);
  copy.name = tensor.name;
  copy.formulas = tensor.formulas;
  return copy;
}

void Caller::with_clusters(FunctionRef<void(const Device&)> attempt) {
  for (;;) {
    const Device& device = gpu();
    try {
      return attempt(device);
    } catch (const ClusterRefused&) {
      if (device.max_cluster_size == 1) throw;
      shrink_clusters();
    }
  }
}

std::vector<TensorView> Caller::collect(FunctionRef<void()> inner) {
  struct Restore {
    std::vector<TensorView>*& current;
    std::vector<TensorView>* outer;
    ~Restore() { current = outer; }
  };
  std::vector<TensorView> results;
  const Restore restore{collected_, std::exchange(collected_, &results)};
  inner();
  return results;
}

}  // namespace kernel_grid
