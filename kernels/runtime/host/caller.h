// What an operator needs of whoever calls it. An operator is a function `void op(Caller&, typed arguments)` that checks
// its arguments, asks for its outputs, and only then plans and launches. docs/runtime.md is the guide.
//
// The same function serves torch and Paddle tensors, torch.compile's fake tensors, and tests with a RecordingCaller.
#pragma once

#include <span>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "kernels/runtime/grid/table.h"
#include "kernels/runtime/host/checks.h"
#include "kernels/runtime/host/device.h"
#include "kernels/runtime/host/function_ref.h"
#include "kernels/runtime/host/tensor_view.h"

namespace kernel_grid {

// One piece of work for the GPU.
struct Launch {
  const char* what;                // names it in errors and records, as in "top-k"
  std::string_view entry;          // the grid's entry, or empty for a library's call
  FunctionRef<int(Stream)> start;  // returns a cudaError_t
  int shared_memory = 0;           // as the entry's row declared it
  const std::type_info* args_type = nullptr;
  std::span<const std::byte> args = {};
};

// The driver will not launch a cluster of that size here. Caller::with_clusters handles it.
struct ClusterRefused : RuntimeError {
  using RuntimeError::RuntimeError;
};

class Caller {
 public:
  // That of the arguments: a CUDA ordinal, kCpu or kMeta.
  virtual int device() const = 0;

  // All new memory is on that device, contiguous and uninitialized.

  // The operator's results are its outputs, in the order in which it asks for them. A skipped one is None.
  TensorView new_output(const Sizes& sizes, DType dtype);
  void skip_output();

  // Scratch lasts until the operator returns. Its kernels may still be running then, since frameworks reuse memory in
  // stream order.
  virtual TensorView new_scratch(const Shape& shape, DType dtype) = 0;
  int32_t* new_ints(int64_t count) { return new_scratch({count}, DType::kInt32).as<int32_t>(); }

  // Scratch at a multiple of kWorkspaceAlignment. No bytes cost nothing, and give null.
  static constexpr int kWorkspaceAlignment = 256;
  void* new_workspace(size_t bytes);

  // The tensor itself if it is contiguous and starts at a multiple of `alignment` bytes, and otherwise a copy that is.
  TensorView contiguous(const TensorView& tensor, int alignment = 1);

  // The framework's own copy, for a target whose strides no kernel takes. Both are whole tensors of this call.
  virtual void copy(const TensorView& target, const TensorView& source) = 0;

  // The GPU of the arguments, for planning. Ask for all outputs first: a call that is only traced has no GPU, and ends
  // here.
  virtual const Device& gpu() = 0;

  // Starts an entry of a grid on the current stream.
  template <class Row, class Args>
  void launch(const char* what, const Entry<Row, Args>& entry, const Args& args) {
    start({what, entry.name, [&](Stream stream) { return entry.launch(args, stream); }, entry.shared_memory,
           &typeid(Args), std::as_bytes(std::span(&args, 1))});
  }

  // The entry that suits the GPU best, among those whose shared memory it has and whose row `accept` takes, or null.
  template <class Entry, class Accept>
  const Entry* find_best(std::span<const Entry> entries, Accept accept) {
    const Device& device = gpu();
    return best(entries, device.compute_capability, [&](const Entry& entry) {
      return entry.shared_memory <= device.shared_memory_per_block && accept(entry.row);
    });
  }

  // The same, but if there is none, it throws an error that says what was found, what was built and how to build for
  // this GPU.
  template <class Entry, class Accept>
  const Entry& choose(const char* what, std::span<const Entry> entries, Accept accept) {
    const Entry* entry = find_best(entries, accept);
    if (!entry) throw RuntimeError(unsupported_gpu_message(what, gpu().compute_capability, entries));
    return *entry;
  }

  // Chooses an entry and starts it. A traced call goes on past this.
  template <class Row, class Args, class Accept>
  void launch_best(const char* what, std::span<const Entry<Row, Args>> entries, Accept accept, const Args& args) {
    if (!is_traced()) launch(what, choose(what, entries, accept), args);
  }

  template <class Row, class Args>
  void launch_best(const char* what, std::span<const Entry<Row, Args>> entries, const Args& args) {
    launch_best(what, entries, [](const Row&) { return true; }, args);
  }

  // Runs `attempt`, which plans for the GPU that it is given and launches. If the driver refuses its cluster, it runs
  // again with a smaller max_cluster_size, so it must be safe to repeat up to that launch.
  void with_clusters(FunctionRef<void(const Device&)> attempt);

  // Runs a library's call, such as cuBLAS or a memset. `work` returns a cudaError_t, and may not use this object.
  void run_on_gpu(const char* what, FunctionRef<int(Stream)> work) { start({what, {}, work}); }

  // Runs a CPU kernel, which is told how many threads it may use. Only there may CPU tensors be written.
  virtual void run_on_cpu(FunctionRef<void(int threads)> work) = 0;

  // Waits for the GPU, and returns the one int32 of `count`, which is scratch. It may decide the size of an output.
  virtual Size read_count(const TensorView& count) = 0;

  // Calls another operator, and returns its outputs, which become scratch. One that it skips has no dimensions and no
  // data. To make them results of this operator, just call it.
  template <class Operator, class... Arguments>
  std::vector<TensorView> results_of(Operator inner, const Arguments&... arguments) {
    return collect([&] { inner(*this, arguments...); });
  }

 protected:
  ~Caller() = default;

  virtual bool is_traced() const { return false; }
  virtual TensorView add_output(const Sizes& sizes, DType dtype) = 0;
  virtual void add_none() = 0;
  virtual TensorView packed_copy(const TensorView& tensor) = 0;
  virtual void start(const Launch& launch) = 0;
  virtual void shrink_clusters() = 0;

 private:
  std::vector<TensorView> collect(FunctionRef<void()> inner);

  std::vector<TensorView>* collected_ = nullptr;
};

}  // namespace kernel_grid
