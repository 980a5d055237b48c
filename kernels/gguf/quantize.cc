#include <algorithm>
#include <cmath>

#include "kernels/gguf/cpu/floats.h"
#include "kernels/gguf/cpu/pieces.h"
#include "kernels/gguf/ops.h"
#include "kernels/gguf/rows.h"

namespace kernel_grid::gguf {

Shape check_quantize(const TensorView& x, const QType& qtype) {
  check_float_dtype(x.name, x.dtype);
  check_min_ndim(x, 1);
  require(x.shape[-1] % qtype.block_elements == 0, "a row of x must be a whole number of ", qtype.name, " blocks of ",
          qtype.block_elements, " elements, got ", x.shape[-1], " elements");
  check_on_cpu(x);
  return x.shape.with_last(qtype.bytes_of(x.shape[-1]));
}

void quantize(const TensorView& x, const QType& qtype, const TensorView& out, Execution execution) {
  if (x.numel() == 0) return;
  const int64_t x_stride = row_stride(x), out_stride = row_stride(out);
  for_each_piece(row_count(x), x.shape[-1], execution.cpu_threads, [&](int64_t row, int64_t first, int count) {
    float values[kPieceElements];
    convert_floats(x.as<char>() + (row * x_stride + first) * size_of(x.dtype), x.dtype, count, values, DType::kFloat32);
    const float* bad = std::find_if_not(values, values + count, [](float value) { return std::isfinite(value); });
    if (bad != values + count) {
      fail<ValueError>("x must be finite, got ", *bad, " in row ", row, ", column ", first + (bad - values));
    }
    qtype.encode_piece(values, count, out.as<uint8_t>() + row * out_stride + qtype.bytes_of(first));
  });
}

}  // namespace kernel_grid::gguf
