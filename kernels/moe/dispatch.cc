#include "kernels/moe/dispatch.h"

#include "kernels/moe/cpu/kernels.h"
#include "kernels/moe/gpu/layout_grid.h"
#include "kernels/moe/gpu/scan_grid.h"
#include "kernels/moe/gpu/step_grid.h"
#include "kernels/moe/gpu/swiglu_grid.h"
#include "kernels/moe/gpu/tile_grid.h"
#include "kernels/runtime/host/launch_best.h"

namespace kernel_grid::moe {
namespace {

constexpr const char* kProduct = "moe_ops";
constexpr auto kAnyRow = [](const auto&) { return true; };

}  // namespace

void run_swiglu(const Execution& on, SwigluWork work, DType dtype, const SwigluArgs& args) {
  if (on.device == kCpu) return cpu::swiglu(work, dtype, args, on.cpu_threads);
  const auto suits = [&](const swiglu_grid::Row& row) { return row.work == work && row.Element == to_string(dtype); };
  launch_best(kProduct, swiglu_grid::entries(), suits, args, on.device, on.stream);
}

void run_tile_quantize(const Execution& on, TileMode mode, DType dtype, const TileArgs& args) {
  if (on.device == kCpu) return cpu::tile_quantize(mode, dtype, args, on.cpu_threads);
  const auto suits = [&](const tile_grid::Row& row) { return row.mode == mode && row.Input == to_string(dtype); };
  launch_best(kProduct, tile_grid::entries(), suits, args, on.device, on.stream);
}

void run_layout(const Execution& on, const LayoutArgs& args) {
  launch_best(kProduct, layout_grid::entries(), kAnyRow, args, on.device, on.stream);
}

void run_scan(const Execution& on, const ScanArgs& args) {
  launch_best(kProduct, scan_grid::entries(), kAnyRow, args, on.device, on.stream);
}

void run_step(const Execution& on, const StepArgs& args) {
  launch_best(kProduct, step_grid::entries(), kAnyRow, args, on.device, on.stream);
}

void convert_rows(const Execution& on, ConvertRows<1> step, int64_t rows, int64_t width) {
  constexpr int kWide = 8;
  const auto addresses = reinterpret_cast<uintptr_t>(step.source.data) | reinterpret_cast<uintptr_t>(step.target.data);
  if (width % kWide != 0 || addresses % 16 != 0) {
    step.packets = width;
    return run_step(on, {rows * width, step});
  }
  const ConvertRows<kWide> wide{step.source, step.target, step.index, step.first_row, step.target_rows, width / kWide};
  run_step(on, {rows * wide.packets, wide});
}

}  // namespace kernel_grid::moe
