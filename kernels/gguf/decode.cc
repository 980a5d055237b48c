// dequantize and embed, which differ only in the rows that they pick.
#include <cstring>

#include "kernels/gguf/args.h"
#include "kernels/gguf/cpu/pieces.h"
#include "kernels/gguf/gpu/decode_grid.h"
#include "kernels/gguf/ops.h"
#include "kernels/gguf/rows.h"
#include "kernels/runtime/host/launch_best.h"

namespace kernel_grid::gguf {
namespace {

DecodeArgs describe(const TensorView& data, const TensorView& out) {
  return {.data = data.as<const uint8_t>(),
          .data_rows = row_count(data),
          .data_stride = row_stride(data),
          .out = out.data,
          .out_dtype = out.dtype,
          .out_stride = row_stride(out),
          .rows = row_count(out),
          .width = out.shape[-1]};
}

void decode_on_cpu(const DecodeArgs& args, const QType& qtype, int threads) {
  const int element_bytes = size_of(args.out_dtype);
  for_each_piece(args.rows, args.width, threads, [&](int64_t row, int64_t first, int count) {
    void* out = static_cast<char*>(args.out) + (row * args.out_stride + first) * element_bytes;
    if (const uint8_t* blocks = args.source(row)) {
      qtype.decode_piece(blocks + qtype.bytes_of(first), count, out, args.out_dtype);
    } else {
      std::memset(out, 0, count * element_bytes);
    }
  });
}

void decode(const DecodeArgs& args, const QType& qtype, int device, Execution execution) {
  if (args.rows == 0 || args.width == 0) return;
  if (device == kCpu) return decode_on_cpu(args, qtype, execution.cpu_threads);
  const std::string_view name = qtype.name;
  const auto has_format = [name](const decode_grid::Row& row) { return row.Format == name; };
  launch_best("gguf_ops", decode_grid::entries(), has_format, args, device, execution.stream);
}

}  // namespace

Shape check_dequantize(const TensorView& data, const QType& qtype, DType dtype) {
  check_dtype(data, {DType::kUInt8});
  check_float_dtype("dtype", dtype);
  check_min_ndim(data, 1);
  const int64_t bytes = data.shape[-1];
  require(bytes % qtype.block_bytes == 0, "a row of data must be a whole number of ", qtype.name, " blocks of ",
          qtype.block_bytes, " bytes, got ", bytes, " bytes");
  return data.shape.with_last(bytes / qtype.block_bytes * qtype.block_elements);
}

void check_dequantize_out(const TensorView& out, const TensorView& data, const Shape& shape, DType dtype) {
  require<TypeError>(out.dtype == dtype, "out must be ", dtype, ", as the dtype argument says, got ", out.dtype);
  check_shape(out, shape);
  require(has_regular_rows(out), "out must have contiguous rows at equal distances, got shape ", out.shape,
          " with strides ", out.strides);
  check_no_self_overlap(out);
  check_no_overlap(out, data);
}

void dequantize(const TensorView& data, const QType& qtype, const TensorView& out, Execution execution) {
  DecodeArgs args = describe(data, out);
  if (data.is_contiguous() && out.is_contiguous()) {
    // As one long row, every tile but the last is full, however short the real rows are.
    args.width *= args.rows;
    args.rows = 1;
  }
  decode(args, qtype, data.device, execution);
}

Shape check_embed(const TensorView& ids, const TensorView& data, const QType& qtype, DType dtype) {
  check_dtype(ids, {DType::kInt32, DType::kInt64});
  check_ndim(data, 2);
  Shape shape = ids.shape;
  shape.push_back(check_dequantize(data, qtype, dtype)[-1]);
  return shape;
}

void embed(const TensorView& ids, const TensorView& data, const QType& qtype, const TensorView& out,
           Execution execution) {
  DecodeArgs args = describe(data, out);
  args.ids = ids.data;
  args.ids_dtype = ids.dtype;
  decode(args, qtype, data.device, execution);
}

}  // namespace kernel_grid::gguf
