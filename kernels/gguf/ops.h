// The operators. Each check_* looks at the arguments alone and throws TypeError or ValueError, so it runs before
// anything is allocated. The function after it takes checked arguments, whose rows are regular (rows.h).
#pragma once

#include <cstdint>

#include "kernels/gguf/qtype.h"
#include "kernels/runtime/host/tensor_view.h"

namespace kernel_grid::gguf {

// How the caller wants work done on the device of the tensors.
struct Execution {
  void* stream = nullptr;
  int cpu_threads = 1;
};

// A Shape that is returned is that of the output.
Shape check_dequantize(const TensorView& data, const QType& qtype, DType dtype);
void check_dequantize_out(const TensorView& out, const TensorView& data, const Shape& shape, DType dtype);
void dequantize(const TensorView& data, const QType& qtype, const TensorView& out, Execution execution);

Shape check_embed(const TensorView& ids, const TensorView& data, const QType& qtype, DType dtype);
// `ids` is contiguous.
void embed(const TensorView& ids, const TensorView& data, const QType& qtype, const TensorView& out,
           Execution execution);

Shape check_quantize(const TensorView& x, const QType& qtype);
// Throws a ValueError if it meets NaN or infinity.
void quantize(const TensorView& x, const QType& qtype, const TensorView& out, Execution execution);

void check_rmsnorm(const TensorView& x, const TensorView& weight, double eps);
// `weight` and `out` are contiguous.
void rmsnorm(const TensorView& x, const TensorView& weight, double eps, const TensorView& out, Execution execution);

struct RopeOptions {
  int64_t rotary_dim;
  int64_t start_pos;
  double freq_base;
  bool interleaved;
};

void check_rope(const TensorView& x, const RopeOptions& options);
// The first three dimensions of `x` may have any strides.
void rope_in_place(const TensorView& x, const RopeOptions& options, Execution execution);

}  // namespace kernel_grid::gguf
