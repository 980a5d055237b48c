#include "kernels/grouped_gemm/decode/decode.h"

#include "kernels/grouped_gemm/decode/convert_grid.h"
#include "kernels/grouped_gemm/decode/decode_grid.h"
#include "kernels/grouped_gemm/gmm/plan.h"
#include "kernels/grouped_gemm/slab/plan.h"
#include "kernels/shared/fp8/block_scale.h"

namespace kernel_grid::grouped_gemm {
namespace {

DecodeArgs decode_args(Caller& caller, Decoding decoding, const TensorView& codes, const TensorView& scales,
                       const TensorView& target) {
  return {.decoding = decoding,
          .codes = caller.contiguous(codes, kRowAlignment).data,
          .scales = caller.contiguous(scales).as<float>(),
          .target = {target.data, target.dtype},
          .rows = codes.shape.without_last().numel(),
          .columns = codes.shape[-1]};
}

}  // namespace

int64_t whole_blocks(const TensorView& tensor, int dim) {
  require(tensor.shape[dim] % kScaleBlock == 0 && tensor.shape[dim] <= slab::kMaxColumns, tensor.name, ".shape[", dim,
          "] must be a multiple of ", kScaleBlock, " and at most ", slab::kMaxColumns, ", got shape ", tensor.shape);
  return tensor.shape[dim] / kScaleBlock;
}

void check_scales(const TensorView& scales, const Shape& shape) {
  check_dtype(scales, {DType::kFloat32});
  check_shape(scales, shape);
}

void check_fp8_weights(const TensorView& weights, const TensorView& scales) {
  check_dtype(weights, {DType::kFloat8E4M3});
  check_ndim(weights, 3);
  check_contiguous(weights);
  check_scales(scales, {weights.shape[0], whole_blocks(weights, 1), whole_blocks(weights, 2)});
}

void decode_rows(Caller& caller, Decoding decoding, const TensorView& codes, const TensorView& scales,
                 const TensorView& target) {
  caller.launch_best("the decoding of rows", decode_grid::entries(),
                     decode_args(caller, decoding, codes, scales, target));
}

TensorView decode_weights(Caller& caller, const TensorView& weights, const TensorView& scales,
                          const TensorView& group_sizes, DType dtype) {
  const TensorView target = caller.new_scratch(weights.shape, dtype);
  DecodeArgs args = decode_args(caller, Decoding::kBlocks, weights, scales, target);
  if (group_sizes.on_gpu()) args.group_sizes = {caller.contiguous(group_sizes).data, group_sizes.dtype};
  args.group_rows = weights.shape[1];
  caller.launch_best("the decoding of weights", decode_grid::entries(), args);
  return target;
}

void convert(Caller& caller, const TensorView& source, const TensorView& target, bool accumulate) {
  caller.launch_best("the conversion of a product", convert_grid::entries(),
                     ConvertArgs{{source.data, source.dtype}, {target.data, target.dtype}, target.numel(), accumulate});
}

}  // namespace kernel_grid::grouped_gemm
