// The format of each value type.
#pragma once

#include <type_traits>

#include "kernels/shared/select/format.cuh"
#include "kernels/topk/select/problem.h"

namespace kernel_grid::topk::gpu {

using select::ValueFormat;

template <ValueType kType>
using Format = select::Format<std::conditional_t<kType == ValueType::kFloat32, float,
                                                 std::conditional_t<kType == ValueType::kBFloat16, BFloat16, Float16>>>;

}  // namespace kernel_grid::topk::gpu
