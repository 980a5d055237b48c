// The grouped GEMM as one cuBLAS call per group. Nothing links cuBLAS or includes its headers: the binding finds its
// functions at run time. They are the same in cuBLAS 12 and 13.
#pragma once

#include <cuda_runtime_api.h>
#include <library_types.h>

#include "kernels/grouped_gemm/gmm/plan.h"

namespace kernel_grid::grouped_gemm {

// Enumerations are ints here, and so is the status that most of these return.
struct Cublas {
  using Handle = void*;

  int (*create)(Handle*);
  int (*set_math_mode)(Handle, int mode);
  int (*set_stream)(Handle, cudaStream_t);
  int (*set_workspace)(Handle, void* memory, size_t bytes);
  int (*gemm)(Handle, int transpose_a, int transpose_b, int m, int n, int k, const void* alpha, const void* a,
              cudaDataType, int a_pitch, const void* b, cudaDataType, int b_pitch, const void* beta, void* c,
              cudaDataType, int c_pitch, int compute_type, int algorithm);
  const char* (*status_text)(int status);
};

// The binding sets this. It throws if cuBLAS cannot be had.
inline Cublas (*load_cublas)() = nullptr;

// It waits for the GPU if `batch_sizes` is there.
void multiply_with_cublas(Caller& caller, const GmmProblem& problem, const TensorView& batch_sizes);

}  // namespace kernel_grid::grouped_gemm
