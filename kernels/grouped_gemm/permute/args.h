#pragma once

#include "kernels/runtime/device/any_type.h"
#include "kernels/shared/routing/args.h"

namespace kernel_grid::grouped_gemm {

struct InvertArgs {
  const int32_t* order;  // the token-major numbers of all pairs, sorted
  int32_t tokens;
  int32_t slots;
  int64_t kept;         // later positions become -1
  int32_t* row_id_map;  // slot-major
};

// How tokens relate to the rows of a permuted matrix. Both matrices are contiguous and `width` wide.
struct Routing {
  routing::RowMap map;
  AnyFloats weights;  // [tokens, slots], or with no data for ones
  int64_t permuted_rows;
  int64_t width;
};

// tokens[t] = sum over k of weights[t, k] * permuted[map(t, k)]
struct CombineArgs {
  Routing routing;
  const void* permuted;
  void* tokens;
};

// The gradients of that sum. Either may be null.
struct CombineBackwardArgs {
  Routing routing;
  const void* token_gradient;
  const void* permuted;  // read only for weight_gradient
  void* permuted_gradient;
  float* weight_gradient;
  uint8_t* written;  // scratch for permuted_gradient: a byte for each row
};

}  // namespace kernel_grid::grouped_gemm
