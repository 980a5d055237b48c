// A Caller that needs no GPU and runs nothing. It shows what an operator would allocate and launch on any card.
//
//   RecordingCaller caller(kA100);
//   scale(caller, caller.tensor("x", {4, 256}, DType::kFloat32), 2.0);
//   CHECK(caller.outputs == Lines{"float32 [4, 256]"});
//   CHECK(caller.launched() == Lines{"scale: threads256"});
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "kernels/runtime/host/caller.h"
#include "kernels/runtime/testing/made_up_gpus.h"

namespace kernel_grid::testing {

using Lines = std::vector<std::string>;

struct RecordedLaunch {
  std::string what;
  std::string row;   // empty for a library's call
  std::string arch;  // such as "sm_90a"
  const std::type_info* args_type;
  std::vector<std::byte> bytes;

  template <class Args>
  Args args() const {
    require<RuntimeError>(args_type && *args_type == typeid(Args), what, " was launched with another type of args");
    Args copy;
    std::memcpy(static_cast<void*>(&copy), bytes.data(), sizeof copy);
    return copy;
  }
};

// It throws a RuntimeError at two mistakes of an operator: asking for an output after it has planned, and launching a
// row that declares more shared memory than the GPU has.
class RecordingCaller final : public Caller {
 public:
  explicit RecordingCaller(Device gpu) : gpu_(std::move(gpu)) {}

  // A contiguous argument on the GPU, at an address that nothing may read.
  TensorView tensor(const char* name, const Shape& shape, DType dtype);
  Written written(const char* name, const Shape& shape, DType dtype) { return {tensor(name, shape, dtype)}; }

  // Each launch as "what: row", or "what" for a library's call.
  Lines launched() const;

  // The same without the rows.
  Lines steps() const;

  // What the operator did.
  Lines outputs;  // as in "float32 [4, 256]", or "None"
  Lines copies;   // the names of the tensors that the framework had to copy, from or to
  int64_t scratch_bytes = 0;
  std::vector<RecordedLaunch> launches;
  int waits = 0;
  int cpu_runs = 0;

  // What the made-up GPU does.
  int64_t count_to_read = 0;
  int clusters_to_refuse = 0;  // it refuses that many launches for their cluster size

  int device() const override { return 0; }
  TensorView new_scratch(const Shape& shape, DType dtype) override;
  void copy(const TensorView& target, const TensorView&) override { copies.push_back(target.name); }
  const Device& gpu() override;
  void run_on_cpu(FunctionRef<void(int)>) override { ++cpu_runs; }
  Size read_count(const TensorView&) override;

 private:
  TensorView add_output(const Sizes& sizes, DType dtype) override;
  void add_none() override { outputs.push_back("None"); }
  TensorView packed_copy(const TensorView& tensor) override;
  void start(const Launch& launch) override;
  void shrink_clusters() override { gpu_.max_cluster_size /= 2; }

  Device gpu_;
  int64_t allocations_ = 0;
  bool has_planned_ = false;
};

}  // namespace kernel_grid::testing
