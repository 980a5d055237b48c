// The pieces that the operators are built from, each run on the device of a call. Failures throw a RuntimeError.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/moe/layout_args.h"
#include "kernels/moe/scan_args.h"
#include "kernels/moe/step_args.h"
#include "kernels/moe/swiglu_args.h"
#include "kernels/moe/tile_args.h"
#include "kernels/runtime/host/tensor_view.h"

namespace kernel_grid::moe {

struct Execution {
  int device = kCpu;
  void* stream = nullptr;
  int cpu_threads = 1;
};

// These two also run on the CPU. `dtype` is that of the input.
void run_swiglu(const Execution& on, SwigluWork work, DType dtype, const SwigluArgs& args);
void run_tile_quantize(const Execution& on, TileMode mode, DType dtype, const TileArgs& args);

void run_layout(const Execution& on, const LayoutArgs& args);
void run_scan(const Execution& on, const ScanArgs& args);
void run_step(const Execution& on, const StepArgs& args);

// Runs ConvertRows on `rows` rows of `width` elements, with the widest packets that fit.
void convert_rows(const Execution& on, ConvertRows<1> step, int64_t rows, int64_t width);

inline void convert(const Execution& on, AnyFloats source, AnyFloats target, int64_t count) {
  convert_rows(on, {.source = source, .target = target}, 1, count);
}

}  // namespace kernel_grid::moe
