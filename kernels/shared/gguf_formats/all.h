// The list of formats.
#pragma once

#include "kernels/shared/gguf_formats/codebook.h"
#include "kernels/shared/gguf_formats/format.h"
#include "kernels/shared/gguf_formats/k_quants.h"
#include "kernels/shared/gguf_formats/linear.h"
#include "kernels/shared/gguf_formats/nonlinear.h"
#include "kernels/shared/gguf_formats/plain.h"
#include "kernels/shared/gguf_formats/ternary.h"

namespace kernel_grid::gguf {

// Calls visit(format, name) for each.
template <class Visit>
constexpr void for_each_format(Visit visit) {
  visit(F32{}, "F32");
  visit(F16{}, "F16");
  visit(BF16{}, "BF16");
  visit(Q1_0{}, "Q1_0");
  visit(Q2_0{}, "Q2_0");
  visit(Q4_0{}, "Q4_0");
  visit(Q4_1{}, "Q4_1");
  visit(Q5_0{}, "Q5_0");
  visit(Q5_1{}, "Q5_1");
  visit(Q8_0{}, "Q8_0");
  visit(Q8_1{}, "Q8_1");
  visit(Q2_K{}, "Q2_K");
  visit(Q3_K{}, "Q3_K");
  visit(Q4_K{}, "Q4_K");
  visit(Q5_K{}, "Q5_K");
  visit(Q6_K{}, "Q6_K");
  visit(Q8_K{}, "Q8_K");
  visit(IQ1_S{}, "IQ1_S");
  visit(IQ1_M{}, "IQ1_M");
  visit(IQ2_XXS{}, "IQ2_XXS");
  visit(IQ2_XS{}, "IQ2_XS");
  visit(IQ2_S{}, "IQ2_S");
  visit(IQ3_XXS{}, "IQ3_XXS");
  visit(IQ3_S{}, "IQ3_S");
  visit(IQ4_NL{}, "IQ4_NL");
  visit(IQ4_XS{}, "IQ4_XS");
  visit(TQ1_0{}, "TQ1_0");
  visit(TQ2_0{}, "TQ2_0");
  visit(MXFP4{}, "MXFP4");
  visit(NVFP4{}, "NVFP4");
}

}  // namespace kernel_grid::gguf
