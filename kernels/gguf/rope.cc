#include "kernels/shared/rope/rope.h"

#include <cmath>

#include "kernels/gguf/ops.h"
#include "kernels/gguf/rows.h"

namespace kernel_grid::gguf {

void check_rope(const TensorView& x, const RopeOptions& options) {
  check_float_dtype(x.name, x.dtype);
  check_ndim(x, 4);
  require(x.has_contiguous_rows(), "x must have a contiguous last dimension, got strides ", x.strides);
  check_no_self_overlap(x);
  check_range("the number of elements of a token of x", x.shape[2] * x.shape[3], 0, INT32_MAX);
  check_range("rotary_dim", options.rotary_dim, 0, x.shape[3]);
  require(options.rotary_dim % 2 == 0, "rotary_dim must be even, got ", options.rotary_dim);
  check_range("start_pos", options.start_pos, 0, INT32_MAX);
  require(std::isfinite(options.freq_base) && options.freq_base > 0, "freq_base must be finite and positive, got ",
          options.freq_base);
  check_on_gpu(x);
}

void rope_in_place(const TensorView& x, const RopeOptions& options, Execution execution) {
  if (options.rotary_dim == 0) return;
  const rope::Strides strides{x.strides[0], x.strides[1], x.strides[2]};
  const rope::Args args{.input = x.data,
                        .output = x.data,
                        .input_strides = strides,
                        .output_strides = strides,
                        .batch = x.shape[0],
                        .length = x.shape[1],
                        .heads = static_cast<int>(x.shape[2]),
                        .pairs = static_cast<int>(options.rotary_dim / 2),
                        .interleaved = options.interleaved,
                        .start_position = options.start_pos,
                        .log2_frequency_step = -2 * std::log2(options.freq_base) / options.rotary_dim};
  rope::rotate(args, x.dtype, x.device, execution.stream);
}

}  // namespace kernel_grid::gguf
