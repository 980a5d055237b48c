#include "kernels/moe/swiglu/cpu.h"

#include <algorithm>

#include "kernels/runtime/host/parallel_for.h"
#include "kernels/shared/swiglu/swiglu.h"

namespace kernel_grid::moe::cpu {
namespace {

constexpr int64_t kElementsPerTask = 1 << 14;

template <class Element>
void forward(const SwigluArgs& args, int64_t row, const Element* gates, const Element* values) {
  const float scale = args.row_scale(row);
  Element* y = static_cast<Element*>(args.output) + row * args.width;
  for (int i = 0; i < args.width; ++i) {
    y[i] = from_float<Element>(kernel_grid::swiglu(to_float(gates[i]), to_float(values[i])) * scale);
  }
}

template <class Element>
void backward(const SwigluArgs& args, int64_t row, const Element* gates, const Element* values) {
  const float scale = args.row_scale(row);
  const Element* dy = static_cast<const Element*>(args.upstream) + row * args.width;
  Element* dx = static_cast<Element*>(args.output) + row * 2 * args.width;
  double scale_gradient = 0;  // one long float32 sum would be less exact than the GPU's many short ones
  for (int i = 0; i < args.width; ++i) {
    const SwigluGradient gradient = swiglu_gradient(to_float(gates[i]), to_float(values[i]), scale, to_float(dy[i]));
    dx[i] = from_float<Element>(gradient.gate);
    dx[args.width + i] = from_float<Element>(gradient.value);
    scale_gradient += gradient.scale;
  }
  if (args.row_scale_gradients.data) args.row_scale_gradients.store(row, static_cast<float>(scale_gradient));
}

template <class Element, bool WithSwiglu>
void quantize(const SwigluArgs& args, int64_t row, const Element* gates, const Element* values) {
  const float scale = args.row_scale(row);
  Float8* codes = static_cast<Float8*>(args.output) + row * args.width;
  for (int first = 0; first < args.width; first += kScaleBlock) {
    const int count = std::min(kScaleBlock, args.width - first);
    float y[kScaleBlock], largest = 0;
    for (int i = 0; i < count; ++i) {
      y[i] = to_float(gates[first + i]);
      if constexpr (WithSwiglu) y[i] = kernel_grid::swiglu(y[i], to_float(values[first + i])) * scale;
      largest = larger_magnitude(largest, y[i]);
    }
    const float multiplier = args.rule.multiplier(largest);
    for (int i = 0; i < count; ++i) codes[first + i] = to_float8(y[i] * multiplier);
    args.store_block_scale(row, first / kScaleBlock, 1.0f / multiplier);
  }
}

}  // namespace

void swiglu(SwigluWork work, DType dtype, const SwigluArgs& args, int threads) {
  AnyFloats{const_cast<void*>(args.x), dtype}.visit([&]<class Element>(const Element* x) {
    const auto run_row = work == SwigluWork::kForward    ? forward<Element>
                         : work == SwigluWork::kBackward ? backward<Element>
                         : work == SwigluWork::kQuantize ? quantize<Element, true>
                                                         : quantize<Element, false>;
    const auto run_rows = [&](int64_t first, int64_t last) {
      for (int64_t row = first; row < last; ++row) {
        const Element* gates = x + row * parts_of_row(work) * args.width;
        run_row(args, row, gates, gates + args.width);
      }
    };
    parallel_for(args.rows, ceil_div(kElementsPerTask, std::max(args.width, 1)), run_rows, threads);
  });
  for (int i = 0; i < args.padding_rows; ++i) args.zero_padding_scales(args.rows + i);
}

}  // namespace kernel_grid::moe::cpu
