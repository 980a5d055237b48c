#include "kernels/gguf/rope/op.h"

#include <cmath>

#include "kernels/gguf/rope/cpu.h"
#include "kernels/shared/rope/rope.h"

namespace kernel_grid::gguf {

void rope_in_place(Caller& caller, const Written& x, Size rotary_size, Size start_pos, double freq_base,
                   bool interleaved, const TensorView* positions, const TensorView* inv_freq) {
  const int64_t rotary_dim = rotary_size.value();
  check_floats(x);
  check_ndim(x, 4);
  require(x.has_contiguous_rows(), "x must have a contiguous last dimension, got strides ", x.strides);
  check_no_self_overlap(x);
  check_range("the number of elements of a token of x", x.shape[2] * x.shape[3], 0, INT32_MAX);
  check_range("rotary_dim", rotary_dim, 0, x.shape[3]);
  require(rotary_dim % 2 == 0, "rotary_dim must be even, got ", rotary_dim);
  check_range("start_pos", start_pos.value(), 0, INT32_MAX);
  require(std::isfinite(freq_base) && freq_base > 0, "freq_base must be finite and positive, got ", freq_base);
  if (positions) {
    check_ints(*positions);
    check_shape(*positions, {x.shape[0], x.shape[1]});
    check_no_overlap(x, *positions);
  }
  if (inv_freq) {
    check_floats(*inv_freq);
    check_shape(*inv_freq, {rotary_dim / 2});
    check_no_overlap(x, *inv_freq);
  }
  if (rotary_dim == 0 || x.numel() == 0) return;

  const rope::Strides strides{x.strides[0], x.strides[1], x.strides[2]};
  rope::Args args{.input = x.data,
                  .output = x.data,
                  .input_strides = strides,
                  .output_strides = strides,
                  .batch = x.shape[0],
                  .length = x.shape[1],
                  .heads = static_cast<int>(x.shape[2]),
                  .pairs = static_cast<int>(rotary_dim / 2),
                  .interleaved = interleaved,
                  .start_position = start_pos.value(),
                  .log2_frequency_step = -2 * std::log2(freq_base) / rotary_dim};
  if (positions) args.positions = {caller.contiguous(*positions).data, positions->dtype};
  if (inv_freq) args.frequencies = {caller.contiguous(*inv_freq).data, inv_freq->dtype};
  if (!x.on_gpu()) return caller.run_on_cpu([&](int threads) { rope_on_cpu(args, x.dtype, threads); });
  rope::rotate(caller, args, x.dtype);
}

}  // namespace kernel_grid::gguf
