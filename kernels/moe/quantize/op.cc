#include "kernels/moe/quantize/op.h"

#include <utility>
#include <vector>

#include "kernels/moe/quantize/cpu.h"
#include "kernels/moe/quantize/tile_grid.h"

namespace kernel_grid::moe {
namespace {

constexpr int kAlignment = 16;
constexpr float kWeightFloor = 1e-10f;

void check_destination(const TensorView& tensor, size_t expert, DType dtype, const Shape& shape) {
  check_dtype(tensor, {dtype});
  require(tensor.shape == shape, tensor.name, "[", expert, "] must have shape ", shape, ", got ", tensor.shape);
  check_contiguous(tensor);
}

void check_input_scales(const TensorView& x, const TensorView* input_scales) {
  const bool encoded = x.dtype == DType::kFloat8E4M3;
  require(encoded == (input_scales != nullptr), "input_scales must be given if and only if ", x.name,
          " is float8_e4m3fn, got ", encoded ? "None" : "a tensor", " for ", x.dtype);
  if (!encoded) return;
  check_dtype(*input_scales, {DType::kFloat32});
  check_shape(*input_scales, {x.shape[0], ceil_div(x.shape[1], kScaleBlock)});
}

void run(Caller& caller, TileMode mode, const TensorView& x, const TileArgs& args) {
  if (!x.on_gpu()) return caller.run_on_cpu([&](int threads) { cpu::tile_quantize(mode, x.dtype, args, threads); });
  const auto suits = [&](const tile_grid::Row& row) { return row.mode == mode && row.Input == to_string(x.dtype); };
  caller.launch_best("moe_ops' tile quantizer", tile_grid::entries(), suits, args);
}

}  // namespace

void transpose_split_quantize(Caller& caller, const TensorView& x, const TensorView* input_scales, WrittenTensors outs,
                              WrittenTensors scales, Counts counts, bool power_of_two, bool ue8m0) {
  const ScaleFormat format{power_of_two, ue8m0};
  check_dtype(x, {DType::kBFloat16, DType::kFloat16, DType::kFloat8E4M3});
  check_matrix(x);
  check_input_scales(x, input_scales);
  const int64_t rows = check_counts(counts, 1).value(), width = x.shape[1];
  require(rows == x.shape[0], "tokens_per_expert must add up to the ", x.shape[0], " rows of ", x.name, ", got ", rows);
  check_one_per_expert("outs", outs.size(), counts.size());
  check_one_per_expert("scales", scales.size(), counts.size());
  for (size_t e = 0; e < counts.size(); ++e) {
    require(counts[e].value() % kScaleBlock == 0, "tokens_per_expert[", e, "] must be a multiple of ", kScaleBlock,
            ", got ", counts[e].value());
    check_destination(outs[e], e, DType::kFloat8E4M3, {width, counts[e].value()});
    check_destination(scales[e], e, format.dtype(), {format.words(counts[e] / kScaleBlock).value(), width});
    check_aligned(outs[e], kAlignment);
    for (const TensorView* output : {&outs[e], &scales[e]}) {
      check_no_overlap(*output, x);
      if (input_scales) check_no_overlap(*output, *input_scales);
    }
  }

  const TensorView input = caller.contiguous(x);
  TileArgs args{.width = static_cast<int>(width),
                .aligned = width % 8 == 0 && input.is_aligned(8 * size_of(x.dtype)),
                .input_scales = input_scales ? caller.contiguous(*input_scales).as<float>() : nullptr,
                .rule = format.rule(),
                .layout = {format.ue8m0, 1, width}};
  int64_t first_row = 0;
  const auto describe = [&](int64_t e) {
    const void* piece = element_at(input, std::exchange(first_row, first_row + counts[e].value()) * width);
    return std::pair(counts[e].value() / kScaleBlock, TiledMatrix{piece, outs[e].as<Float8>(), scales[e].data});
  };
  args.matrices.in_batches(counts.size(), describe,
                           [&](int64_t) { run(caller, TileMode::kColumnsTransposed, x, args); });
}

void stack_quantize(Caller& caller, Tensors matrices, bool transpose, bool power_of_two, bool ue8m0,
                    bool transpose_scales) {
  const ScaleFormat format{power_of_two, ue8m0};
  const TensorView& first = matrices[0];
  check_dtype(first, {DType::kBFloat16, DType::kFloat16});
  check_one_dtype(matrices);
  check_matrix(first);
  for (const TensorView& matrix : matrices) check_shape(matrix, first.shape);
  require(first.shape[0] % kScaleBlock == 0 && first.shape[1] % kScaleBlock == 0, "both sizes of ", first.name,
          " must be multiples of ", kScaleBlock, ", got shape ", first.shape);
  const int64_t count = matrices.size(), rows = first.shape[transpose], columns = first.shape[!transpose];
  require(count * first.shape[0] <= kMaxRows, first.name, " may have at most ", kMaxRows, " rows in all, got ",
          count * first.shape[0]);
  require(!format.ue8m0 || columns % (kScaleBlock * kScalesPerWord) == 0, "for UE8M0 scales, the ",
          transpose ? "height" : "width", " of ", first.name, " must be a multiple of ", kScaleBlock * kScalesPerWord,
          ", got shape ", first.shape);

  std::vector<const void*> inputs;
  for (const TensorView& matrix : matrices)
    inputs.push_back(caller.contiguous(matrix, matrix.on_gpu() ? kAlignment : 1).data);
  const Size all_rows = Size::fixed(count) * first.size(transpose), width = first.size(!transpose);
  const Size all_lines = format.ue8m0 ? all_rows : all_rows / kScaleBlock,
             line_words = format.words(width / kScaleBlock);
  const TensorView codes = caller.new_output({all_rows, width}, DType::kFloat8E4M3);
  const TensorView scales =
      caller.new_output(transpose_scales ? Sizes{line_words, all_lines} : Sizes{all_lines, line_words}, format.dtype());

  const int64_t lines = all_lines.value(), lines_each = lines / count, words = line_words.value();
  TileArgs args{.width = static_cast<int>(first.shape[1]),
                .aligned = true,
                .rule = format.rule(kWeightFloor),
                .layout = transpose_scales ? ScaleLayout{format.ue8m0, 1, lines} : ScaleLayout{format.ue8m0, words, 1}};
  const auto describe = [&](int64_t i) {
    return std::pair(first.shape[0] / kScaleBlock,
                     TiledMatrix{inputs[i], codes.as<Float8>() + i * rows * columns,
                                 element_at(scales, i * lines_each * args.layout.line_stride)});
  };
  const TileMode mode = transpose ? TileMode::kWholeTransposed : TileMode::kWhole;
  args.matrices.in_batches(count, describe, [&](int64_t) { run(caller, mode, first, args); });
}

}  // namespace kernel_grid::moe
