#include "kernels/moe/steps/run.h"

#include "kernels/moe/steps/step_grid.h"

namespace kernel_grid::moe {

void run_step(Caller& caller, const StepArgs& args) {
  caller.launch_best("a step of moe_ops", step_grid::entries(), args);
}

void convert_rows(Caller& caller, ConvertRows<1> step, int64_t rows, int64_t width) {
  constexpr int kWide = 8;
  const auto addresses = reinterpret_cast<uintptr_t>(step.source.data) | reinterpret_cast<uintptr_t>(step.target.data);
  if (width % kWide != 0 || addresses % 16 != 0) {
    step.packets = width;
    return run_step(caller, {rows * width, step});
  }
  const ConvertRows<kWide> wide{step.source, step.target, step.index, step.first_row, step.target_rows, width / kWide};
  run_step(caller, {rows * wide.packets, wide});
}

}  // namespace kernel_grid::moe
