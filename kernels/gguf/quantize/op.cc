#include "kernels/gguf/quantize/op.h"

#include <algorithm>
#include <cmath>

#include "kernels/gguf/arguments.h"
#include "kernels/gguf/cpu/floats.h"
#include "kernels/gguf/cpu/pieces.h"

namespace kernel_grid::gguf {
namespace {

void encode_rows(const TensorView& x, const QType& qtype, const TensorView& out, int threads) {
  const int64_t x_stride = row_stride(x), out_stride = row_stride(out);
  for_each_piece(row_count(x), x.shape[-1], threads, [&](int64_t row, int64_t first, int count) {
    float values[kPieceElements];
    convert_floats(x.as<char>() + (row * x_stride + first) * size_of(x.dtype), x.dtype, count, values, DType::kFloat32);
    const float* bad = std::find_if_not(values, values + count, [](float value) { return std::isfinite(value); });
    if (bad != values + count) {
      fail<ValueError>("x must be finite, got ", *bad, " in row ", row, ", column ", first + (bad - values));
    }
    qtype.encode_piece(values, count, out.as<uint8_t>() + row * out_stride + qtype.bytes_of(first));
  });
}

}  // namespace

void quantize(Caller& caller, const TensorView& x, int64_t qtype_id) {
  const QType& qtype = find_encodable_qtype(qtype_id);
  check_floats(x);
  check_min_ndim(x, 1);
  require(x.shape[-1] % qtype.block_elements == 0, "a row of x must be a whole number of ", qtype.name, " blocks of ",
          qtype.block_elements, " elements, got ", x.shape[-1], " elements");
  if (x.device != kMeta) check_on_cpu(x);
  const Size bytes = x.size(-1) / Size::fixed(qtype.block_elements) * Size::fixed(qtype.block_bytes);
  const TensorView out = new_large_output(caller, x.sizes().with_last(bytes), DType::kUInt8);
  if (x.numel() == 0) return;
  const TensorView rows = with_regular_rows(caller, x);
  caller.run_on_cpu([&](int threads) { encode_rows(rows, qtype, out, threads); });
}

}  // namespace kernel_grid::gguf
