// The formats as run-time data, for the code that checks arguments and for the CPU loops.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/runtime/host/dtype.h"

namespace kernel_grid::gguf {

struct QType {
  int id;
  const char* name;
  int block_elements;
  int block_bytes;

  int codebook_bytes;

  // For at most kPieceElements elements, a whole number of blocks.
  void (*decode_piece)(const uint8_t* blocks, int count, void* out, DType out_dtype);
  // The same, from finite values. Null for the types that have no quantizer.
  void (*encode_piece)(const float* values, int count, uint8_t* blocks) = nullptr;

  int64_t bytes_of(int64_t elements) const { return elements / block_elements * block_bytes; }
};

std::span<const QType> all_qtypes();

// These throw a ValueError that lists the types that would do.
const QType& find_qtype(int64_t id);
const QType& find_encodable_qtype(int64_t id);

}  // namespace kernel_grid::gguf
