// The small steps between the scan, the sort and the row copies. Each says what happens at one index, and one kernel
// runs any of them over a range. An id, row or index that is out of range is skipped.
#pragma once

#include <cstdint>
#include <variant>

#include "kernels/moe/segments.h"
#include "kernels/runtime/device/any_type.h"

namespace kernel_grid::moe {

// target = `zeros` zero words, then those of `source`.
struct PrependZeros {
  int32_t* target;
  int64_t zeros;
  const int32_t* source;
};

// The token of each row of a range, as the caller's int64 and, unless `narrow` is null, as the row gather's int32.
struct RowTokens {
  int64_t* wide;
  int32_t* narrow;
  int64_t wide_count;
};

// Over the rows: sets the tokens to -1.
struct ClearTokens {
  RowTokens tokens;
};

// Over [tokens, columns] of a rowmap: notes the token of each row in [first_row, last_row).
struct InvertRowmap {
  RowTokens tokens;
  const int32_t* rowmap;
  int64_t stride;
  int64_t columns;
  int64_t first_row;
  int64_t last_row;
};

// Over [tokens, slots]: output = the value at row rowmap[token, id] of the concatenated chunks.
// The first batch of chunks writes zero wherever it has no value.
struct LookUpRows {
  Segments<const void*, 256> chunks;
  bool first_batch;
  int element_bytes;  // 2 or 4
  void* output;
  AnyInts ids;
  int64_t slots;
  const int32_t* rowmap;
  int64_t experts;
};

// Over the ids: counts[id] += 1.
struct CountIds {
  AnyInts ids;
  int32_t* counts;
  int64_t experts;
};

// Over max(tokens * slots, tokens + 1): lists the id and token of each pair in use, and where each token's pairs start.
struct CompactPairs {
  AnyInts ids;
  const int32_t* ranks;  // from the scan
  int64_t tokens;
  int64_t slots;
  int32_t pairs;  // in use
  int32_t* pair_ids;
  int32_t* pair_tokens;
  int32_t* token_starts;
};

// Over the sorted pairs: inverts the order, and applies it to the tokens.
struct ApplyOrder {
  const int32_t* order;
  const int32_t* pair_tokens;
  int32_t* inverse;
  int32_t* sorted_tokens;
};

// Over [source rows, packets] of N elements: target[index[row] - first_row] += source[row], in float32.
// Without an index, target = source.
template <int N>
struct ConvertRows {
  AnyFloats source;
  AnyFloats target;
  AnyInts index;
  int64_t first_row;
  int64_t target_rows;
  int64_t packets;  // per row
};

struct StepArgs {
  int64_t count;
  std::variant<PrependZeros, ClearTokens, InvertRowmap, LookUpRows, CountIds, CompactPairs, ApplyOrder, ConvertRows<1>,
               ConvertRows<8>>
      step;
};

}  // namespace kernel_grid::moe
