#include "kernels/runtime/testing/recording_caller.h"

#include "kernels/runtime/host/made_up_memory.h"

namespace kernel_grid::testing {

TensorView RecordingCaller::tensor(const char* name, const Shape& shape, DType dtype) {
  TensorView made = made_up_tensor(allocations_++, shape, dtype, 0);
  made.name = name;
  return made;
}

Lines RecordingCaller::launched() const {
  Lines lines;
  for (const RecordedLaunch& each : launches)
    lines.push_back(each.row.empty() ? each.what : each.what + ": " + each.row);
  return lines;
}

Lines RecordingCaller::steps() const {
  Lines lines;
  for (const RecordedLaunch& each : launches) lines.push_back(each.what);
  return lines;
}

TensorView RecordingCaller::new_scratch(const Shape& shape, DType dtype) {
  scratch_bytes += shape.numel() * size_of(dtype);
  return tensor("scratch", shape, dtype);
}

const Device& RecordingCaller::gpu() {
  has_planned_ = true;
  return gpu_;
}

Size RecordingCaller::read_count(const TensorView&) {
  ++waits;
  has_planned_ = false;  // the count was needed to size the outputs
  return Size::fixed(count_to_read);
}

TensorView RecordingCaller::add_output(const Sizes& sizes, DType dtype) {
  require<RuntimeError>(!has_planned_, "an operator must ask for its outputs before it plans or launches");
  const Shape shape = values_of(sizes);
  outputs.push_back(concat(dtype, " ", shape));
  return tensor("output", shape, dtype);
}

TensorView RecordingCaller::packed_copy(const TensorView& source) {
  copies.push_back(source.name);
  return tensor(source.name, source.shape, source.dtype);
}

void RecordingCaller::start(const Launch& launch) {
  require<RuntimeError>(launch.shared_memory <= gpu_.shared_memory_per_block, launch.entry, " needs ",
                        launch.shared_memory, " bytes of shared memory, which is more than ", gpu_, " has");
  if (clusters_to_refuse > 0) {
    --clusters_to_refuse;
    throw ClusterRefused(concat(gpu_, " refused the cluster of ", launch.what));
  }
  const size_t dot = launch.entry.rfind('.');
  launches.push_back({launch.what,
                      std::string(launch.entry.substr(0, dot)),
                      std::string(launch.entry.substr(dot + 1)),
                      launch.args_type,
                      {launch.args.begin(), launch.args.end()}});
}

}  // namespace kernel_grid::testing
