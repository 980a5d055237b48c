// Launches the small steps that several operators are built from.
#pragma once

#include "kernels/moe/steps/args.h"
#include "kernels/runtime/host/caller.h"

namespace kernel_grid::moe {

void run_step(Caller& caller, const StepArgs& args);

// Runs ConvertRows on `rows` rows of `width` elements, with the widest packets that fit.
void convert_rows(Caller& caller, ConvertRows<1> step, int64_t rows, int64_t width);

inline void convert(Caller& caller, AnyFloats source, AnyFloats target, int64_t count) {
  convert_rows(caller, {.source = source, .target = target}, 1, count);
}

}  // namespace kernel_grid::moe
