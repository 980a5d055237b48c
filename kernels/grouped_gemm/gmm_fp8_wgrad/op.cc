#include "kernels/grouped_gemm/gmm_fp8_wgrad/op.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "kernels/grouped_gemm/clear.h"
#include "kernels/grouped_gemm/decode/decode.h"
#include "kernels/grouped_gemm/gmm/group_sizes.h"
#include "kernels/grouped_gemm/gmm/op.h"
#include "kernels/grouped_gemm/gmm_fp8_wgrad/wgrad_grid.h"
#include "kernels/grouped_gemm/slab/plan.h"

namespace kernel_grid::grouped_gemm {
namespace {

// One side of the product: for each expert, codes of [width, tokens] and scales of [tokens / 128, width].
struct Side {
  Tensors codes;
  Tensors scales;

  int64_t width() const { return codes[0].shape[0]; }
  int64_t tokens(size_t expert) const { return codes[expert].shape[1]; }
};

void check_side(const Side& side) {
  for (size_t expert = 0; expert < side.codes.size(); ++expert) {
    const TensorView& codes = side.codes[expert];
    check_dtype(codes, {DType::kFloat8E4M3});
    check_ndim(codes, 2);
    whole_blocks(codes, 0);
    check_shape(codes, {side.width(), codes.shape[1]});
    check_scales(side.scales[expert], {whole_blocks(codes, 1), side.width()});
  }
}

TensorView matrix_of(const TensorView& c, int64_t expert) {
  const Shape shape{1, c.shape[1], c.shape[2]};
  return contiguous_view(c.as<char>() + expert * shape.numel() * size_of(c.dtype), shape, c.dtype, c.device);
}

void multiply_in_fp8(Caller& caller, const Side& a, const Side& b, const TensorView& c, bool accumulate) {
  WgradArgs args{.c = slab::output_of(c),
                 .c_rows = static_cast<int32_t>(c.shape[0] * a.width()),
                 .rows = static_cast<int32_t>(a.width()),
                 .accumulate = accumulate,
                 .multiprocessors = caller.gpu().sm_count};
  const auto aligned = [&](const TensorView& tensor) { return caller.contiguous(tensor, kRowAlignment); };
  std::vector<WgradExpert> experts;
  for (size_t expert = 0; expert < a.codes.size(); ++expert) {
    if (a.tokens(expert) == 0) continue;
    experts.push_back({aligned(a.codes[expert]).data, aligned(b.codes[expert]).data,
                       aligned(a.scales[expert]).as<float>(), aligned(b.scales[expert]).as<float>(),
                       static_cast<int32_t>(a.tokens(expert)), static_cast<int32_t>(expert * a.width())});
  }
  std::ranges::stable_sort(experts, std::greater{}, &WgradExpert::tokens);
  for (size_t first = 0; first < experts.size(); first += args.count) {
    args.count = std::min<size_t>(experts.size() - first, WgradArgs::kMaxExperts);
    std::copy_n(&experts[first], args.count, args.experts);
    caller.launch_best("gmm_fp8_wgrad", wgrad_grid::entries(), args);
  }
}

// It takes one expert at a time, so that the decoded operands stay small.
void multiply_decoded(Caller& caller, const Side& a, const Side& b, const TensorView& c, bool accumulate) {
  const int64_t most = std::ranges::max(a.codes, {}, [](const TensorView& codes) { return codes.shape[1]; }).shape[1];
  TensorView a_rows = caller.new_scratch({most, a.width()}, DType::kBFloat16);
  TensorView b_rows = caller.new_scratch({most, b.width()}, DType::kBFloat16);
  const bool in_place = c.dtype == DType::kFloat32;
  const TensorView sums = in_place ? c : caller.new_scratch(matrix_of(c, 0).shape, DType::kFloat32);
  for (size_t expert = 0; expert < a.codes.size(); ++expert) {
    int64_t tokens = a_rows.shape[0] = b_rows.shape[0] = a.tokens(expert);
    if (tokens == 0) continue;
    decode_rows(caller, Decoding::kTransposedRows, a.codes[expert], a.scales[expert], a_rows);
    decode_rows(caller, Decoding::kTransposedRows, b.codes[expert], b.scales[expert], b_rows);
    const TensorView target = matrix_of(sums, in_place ? expert : 0);
    if (!(in_place && accumulate)) clear(caller, target);
    GmmProblem problem = gmm_problem(a_rows, b_rows, target, Transpose::kA);
    problem.epilogue = Epilogue::kAccumulate;
    multiply(caller, problem, contiguous_view(&tokens, {1}, DType::kInt64, kCpu));
    if (!in_place) convert(caller, sums, matrix_of(c, expert), accumulate);
  }
}

}  // namespace

void gmm_fp8_wgrad(Caller& caller, Tensors a, Tensors a_scales, Tensors b, Tensors b_scales, DType out_dtype,
                   const Written* out, bool accumulate) {
  require(!a.empty() && a_scales.size() == a.size() && b.size() == a.size() && b_scales.size() == a.size(),
          "a, a_scales, b and b_scales must have a tensor for each of at least one expert, got ", a.size(), ", ",
          a_scales.size(), ", ", b.size(), " and ", b_scales.size());
  const Side left{a, a_scales}, right{b, b_scales};
  check_side(left);
  check_side(right);
  const auto experts = static_cast<int64_t>(a.size());
  for (int64_t expert = 0; expert < experts; ++expert) {
    require(left.tokens(expert) == right.tokens(expert), "a and b must have the same number of tokens, got ",
            left.tokens(expert), " and ", right.tokens(expert), " for expert ", expert);
  }
  check_range("the rows of all of a", experts * left.width(), 0, kMaxSize);
  require(out != nullptr || !accumulate, "accumulate needs out, got None");
  const Sizes sizes{Size::fixed(experts), a[0].size(0), b[0].size(0)};
  if (out == nullptr) {
    check_floats("out_dtype", out_dtype);
  } else {
    check_floats(*out);
    check_shape(*out, values_of(sizes));
    check_contiguous(*out);
    for (const Tensors list : {a, a_scales, b, b_scales}) {
      for (const TensorView& input : list) check_no_overlap(*out, input);
    }
  }
  check_on_gpu(a[0]);

  if (out != nullptr) caller.skip_output();
  const TensorView result = out ? TensorView(*out) : caller.new_output(sizes, out_dtype);
  if (result.numel() == 0) return;
  for (int64_t expert = 0; expert < experts; ++expert) {
    if (left.tokens(expert) == 0 && !accumulate) clear(caller, matrix_of(result, expert));
  }
  // A view into a flat buffer of gradients may start anywhere, which TMA does not allow.
  const bool in_fp8 = multiplies_fp8(caller.gpu()) && result.is_aligned(kRowAlignment);
  (in_fp8 ? multiply_in_fp8 : multiply_decoded)(caller, left, right, result, accumulate);
}

}  // namespace kernel_grid::grouped_gemm
