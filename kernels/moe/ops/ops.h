// The operators: each checks its arguments, allocates its outputs and runs the pieces of dispatch.h. They are described
// under their public names in docs/moe-ops.md. A pointer is an optional argument, and all tensors share one device.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "kernels/moe/ops/caller.h"

namespace kernel_grid::moe {

using Tensors = std::span<const TensorView>;

// Tokens per expert, from the host.
using Counts = std::span<const int64_t>;

struct ScaleFormat {
  bool power_of_two;
  bool ue8m0;

  BlockRule rule(float floor = 0) const { return {floor, power_of_two || ue8m0}; }
  DType dtype() const { return ue8m0 ? DType::kInt32 : DType::kFloat32; }
  int64_t words(int64_t blocks) const { return ue8m0 ? ceil_div(blocks, kScalesPerWord) : blocks; }
};

// swiglu.cc
void swiglu_scale(Caller& caller, const TensorView& x, const TensorView& scale);
void swiglu_backward(Caller& caller, const TensorView& x, const TensorView* scale, const TensorView& g);
// UE8M0 scales come out transposed, as [words, padded rows].
void swiglu_quantize(Caller& caller, const TensorView& x, const TensorView* prob, ScaleFormat format);

// quantize.cc
void transpose_split_quantize(Caller& caller, const TensorView& x, const TensorView* input_scales, Tensors outs,
                              Tensors scales, Counts counts, ScaleFormat format);
void stack_quantize(Caller& caller, Tensors matrices, bool transpose, ScaleFormat format, bool transpose_scales);

// unzip.cc
void unzip(Caller& caller, const TensorView& x, const TensorView* x_scale, const TensorView& ids,
           const TensorView& probs, int64_t experts, Counts counts, int64_t multiple, bool fill_output);
void unzip_gather(Caller& caller, const TensorView& x, const TensorView* x_scale, const TensorView& rowmap,
                  int64_t expert, Counts counts, int64_t multiple);
void unzip_slice(Caller& caller, const TensorView& x, const TensorView& rowmap, int64_t experts, int64_t total_rows,
                 int64_t start, int64_t end);

// zip.cc. Without `chunk_rows`, `acc` is one tensor and `probs` holds one per expert.
// An `acc` with no rows only has the arguments checked.
void zip_add(Caller& caller, Tensors acc, const TensorView& rows, const TensorView& idx, int64_t zipped_rows,
             std::optional<int64_t> chunk_rows);
void zip_prob(Caller& caller, Tensors probs, const TensorView& rowmap, const TensorView& ids,
              std::optional<int64_t> chunk_rows);
void merge_cast(Caller& caller, Tensors chunks, DType dtype);

// router.cc
void router_metadata(Caller& caller, const TensorView& ids, const TensorView& expert_cumsum, int64_t slots);
void count_cumsum(Caller& caller, const TensorView& x, int64_t experts, bool do_cumsum);
void filter_scores(Caller& caller, const TensorView& probs, const TensorView& ids);
void filter_scores_backward(Caller& caller, const TensorView& ids, const TensorView& g);

// rotary.cc
void rotary(Caller& caller, const TensorView& x, const TensorView& freqs, bool inverse);

}  // namespace kernel_grid::moe
