// gguf_ops._native. Errors name the arguments as the public functions do.
#include "kernels/gguf/decode/op.h"
#include "kernels/gguf/quantize/op.h"
#include "kernels/gguf/rmsnorm/op.h"
#include "kernels/gguf/rope/op.h"
#include "python/runtime/module.h"

using namespace kernel_grid::gguf;

// clang-format off
KERNEL_GRID_MODULE(_native,
    bind<dequantize, "dequantize(data, qtype, dtype, out) -> values">(),
    bind<embed, "embed(ids, data, qtype, dtype) -> rows">(),
    bind<quantize, "quantize(x, qtype) -> data">(),
    bind<rmsnorm, "rmsnorm(x, weight, eps) -> y">(),
    bind<rope_in_place, "rope_(x, rotary_dim, start_pos, freq_base, interleaved)">())
// clang-format on
