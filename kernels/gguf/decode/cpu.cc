#include "kernels/gguf/decode/cpu.h"

#include <cstring>

#include "kernels/gguf/cpu/pieces.h"

namespace kernel_grid::gguf {

void decode_on_cpu(const DecodeArgs& args, const QType& qtype, int threads) {
  const int element_bytes = size_of(args.out_dtype);
  for_each_piece(args.rows, args.width, threads, [&](int64_t row, int64_t first, int count) {
    void* out = static_cast<char*>(args.out) + (row * args.out_stride + first) * element_bytes;
    if (const uint8_t* blocks = args.source(row)) {
      qtype.decode_piece(blocks + qtype.bytes_of(first), count, out, args.out_dtype);
    } else {
      std::memset(out, 0, count * element_bytes);
    }
  });
}

}  // namespace kernel_grid::gguf
