#pragma once

#include "kernels/grouped_gemm/gmm/blackwell/collectives.cuh"
#include "kernels/grouped_gemm/gmm/groups.cuh"

namespace kernel_grid::grouped_gemm::blackwell {

constexpr int kDescribeThreads = 256;

// CUTLASS's description of the groups: arrays in device memory, with an entry for each.
template <class Config>
struct Problems {
  using Element = typename Config::Element;

  const Element** a;
  const Element** b;
  Element** c;
  typename Kernel<Config>::InternalStrideA* a_strides;
  typename Kernel<Config>::InternalStrideB* b_strides;
  typename Kernel<Config>::InternalStrideD* c_strides;
  cute::Shape<int, int, int>* shapes;

  // Places the arrays from `memory` on, and returns their end.
  char* place(char* memory, int groups) {
    const auto take = [&]<class T>(T*& array) {
      array = reinterpret_cast<T*>(memory);
      memory += groups * sizeof(T);
    };
    take(a), take(b), take(c), take(a_strides), take(b_strides), take(c_strides), take(shapes);
    return memory;
  }

  __device__ void describe(const Matrices& matrices, int group, RowRange rows) const {
    const int64_t a_columns = matrices.a_columns;
    const int64_t c_columns = matrices.c_columns;
    const int64_t by_group = group * a_columns * c_columns;
    const int64_t by_row = rows.begin * c_columns;
    constexpr bool kTransposeA = Config::transpose == Transpose::kA;
    constexpr bool kTransposeB = Config::transpose == Transpose::kB;

    a[group] = static_cast<const Element*>(matrices.a) + rows.begin * a_columns;
    b[group] = static_cast<const Element*>(matrices.b) + (kTransposeA ? by_row : by_group);
    c[group] = static_cast<Element*>(matrices.c) + (kTransposeA ? by_group : by_row);
    // Each stride has one run-time part, the row pitch.
    cute::get<kTransposeA ? 1 : 0>(a_strides[group]) = a_columns;
    cute::get<kTransposeB ? 0 : 1>(b_strides[group]) = kTransposeB ? a_columns : c_columns;
    cute::get<0>(c_strides[group]) = c_columns;
    // CUTLASS cannot run a product with k = 0, so an empty group gets m = 0 either way.
    shapes[group] = kTransposeA
                        ? cute::make_shape(rows.size() > 0 ? matrices.a_columns : 0, matrices.c_columns, rows.size())
                        : cute::make_shape(rows.size(), matrices.c_columns, matrices.a_columns);
  }
};

// The first warp describes the groups. All of them zero what the GEMM will not write.
template <class Config>
__global__ void __launch_bounds__(kDescribeThreads)
    describe_problems(const __grid_constant__ Matrices matrices, const __grid_constant__ GroupSizes sizes,
                      Problems<Config> problems) {
  const int thread = blockIdx.x * kDescribeThreads + threadIdx.x;
  const int threads = gridDim.x * kDescribeThreads;
  for (GroupWindow window; window.advance(sizes, matrices.rows);) {
    const bool exists = window.group() < sizes.groups;
    if (exists && thread < kLanes) problems.describe(matrices, window.group(), window.rows);
    if constexpr (Config::transpose == Transpose::kA) {
      const int64_t elements = int64_t{matrices.a_columns} * matrices.c_columns;
      for (unsigned empty = __ballot_sync(kAllLanes, exists && window.rows.size() == 0); empty; empty &= empty - 1) {
        const int group = window.first_group + __ffs(empty) - 1;
        fill_zero(static_cast<uint16_t*>(matrices.c) + group * elements, elements, thread, threads);
      }
    }
  }
  if constexpr (Config::transpose != Transpose::kA) zero_unowned_rows(matrices, sizes, thread, threads);
}

}  // namespace kernel_grid::grouped_gemm::blackwell
