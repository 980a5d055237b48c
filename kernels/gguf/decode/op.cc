// dequantize and embed, which differ only in the rows that they pick.
#include "kernels/gguf/decode/op.h"

#include "kernels/gguf/arguments.h"
#include "kernels/gguf/decode/cpu.h"
#include "kernels/gguf/decode/decode_grid.h"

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

void decode(Caller& caller, const DecodeArgs& args, const QType& qtype, bool on_gpu) {
  if (args.rows == 0 || args.width == 0) return;
  if (!on_gpu) return caller.run_on_cpu([&](int threads) { decode_on_cpu(args, qtype, threads); });
  const auto has_format = [&](const decode_grid::Row& row) { return row.Format == qtype.name; };
  caller.launch_best("decode", decode_grid::entries(), has_format, args);
}

void check_out(const TensorView& out, const TensorView& data, const Shape& shape, DType dtype) {
  require<TypeError>(out.dtype == dtype, "out must be ", dtype, ", as the dtype argument says, got ", out.dtype);
  check_shape(out, shape);
  require(has_regular_rows(out), "out must have contiguous rows at equal distances, got shape ", out.shape,
          " with strides ", out.strides);
  check_no_self_overlap(out);
  check_no_overlap(out, data);
}

}  // namespace

void dequantize(Caller& caller, const TensorView& data, int64_t qtype_id, DType dtype, const Written* given) {
  const QType& qtype = find_qtype(qtype_id);
  const Size width = decoded_width(data, qtype);
  check_floats("dtype", dtype);
  if (given) {
    check_out(*given, data, data.shape.with_last(width.value()), dtype);
    caller.skip_output();
  }
  const TensorView out = given ? TensorView(*given) : new_large_output(caller, data.sizes().with_last(width), dtype);

  const TensorView rows = with_regular_rows(caller, data);
  DecodeArgs args = describe(rows, out);
  if (rows.is_contiguous() && out.is_contiguous()) {
    // As one long row, every tile but the last is full, however short the real rows are.
    args.width *= args.rows;
    args.rows = 1;
  }
  decode(caller, args, qtype, data.on_gpu());
}

void embed(Caller& caller, const TensorView& ids, const TensorView& data, int64_t qtype_id, DType dtype) {
  const QType& qtype = find_qtype(qtype_id);
  check_ints(ids);
  require(data.ndim() == 2 || data.ndim() == 3, "data must be 2-dimensional, or a stack of matrices, got shape ",
          data.shape);
  const Size width = decoded_width(data, qtype);
  check_floats("dtype", dtype);
  const bool is_stack = data.ndim() == 3;
  const Sizes leading = is_stack ? ids.sizes().with_appended(data.size(1)) : ids.sizes();
  const TensorView out = new_large_output(caller, leading.with_appended(width), dtype);
  if (out.numel() == 0) return;

  // A whole matrix of a stack counts as one row.
  const bool has_gaps = is_stack && data.shape[1] > 1 && data.strides[1] != data.shape[2];
  const TensorView table = data.has_contiguous_rows() && !has_gaps ? data : caller.contiguous(data);
  const int64_t row_width = out.numel() / ids.numel();
  const DecodeArgs args{.data = table.as<const uint8_t>(),
                        .data_rows = table.shape[0],
                        .data_stride = table.strides[0],
                        .ids = caller.contiguous(ids).data,
                        .ids_dtype = ids.dtype,
                        .out = out.data,
                        .out_dtype = dtype,
                        .out_stride = row_width,
                        .rows = ids.numel(),
                        .width = row_width};
  decode(caller, args, qtype, data.on_gpu());
}

}  // namespace kernel_grid::gguf
