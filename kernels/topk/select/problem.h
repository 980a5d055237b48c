// One validated top-k call, as plain data that the CPU path, the planner and the kernels all read.
#pragma once

#include <cstdint>

namespace kernel_grid::topk {

enum class ValueType : uint8_t { kBFloat16, kFloat16, kFloat32 };

enum class Order : uint8_t {
  kAny,      // unspecified, but the same on every repeat
  kByValue,  // falling value, equal values by rising column
  kByIndex,  // rising column
};

// What NaN does in a window of more than k elements. In a shorter one it always counts as the largest value.
enum class OnNan : uint8_t { kAbort, kMarkRow, kCountAsLargest };

// One int32 or int64 per row. Absent when `data` is null.
struct RowIntegers {
  const void* data = nullptr;
  int64_t stride = 0;
  bool is_int64 = false;
};

// k slots per row. Absent when `data` is null.
struct OutputRows {
  void* data = nullptr;
  int64_t stride = 0;
  bool is_int64 = false;  // indices are otherwise int32
};

// Maps index i to entries[r, i / page_size] * page_size + i % page_size. Absent when `entries` is null.
struct PageTable {
  const int32_t* entries = nullptr;
  int64_t row_stride = 0;
  int64_t page_stride = 0;
  int32_t page_size = 0;
  RowIntegers rows;  // gives r, which is clamped to [0, last_row]; without it, r is the row of the input
  int64_t last_row = 0;
};

// Strides count elements. Within a row, the input and the outputs are contiguous.
struct Problem {
  const void* input = nullptr;  // aligned to its element only
  int64_t input_stride = 0;
  int64_t rows = 0;
  int32_t width = 0;    // no window ends past this column
  int32_t longest = 0;  // and none has more elements than this, which is at most `width`
  int32_t k = 0;
  ValueType value_type = ValueType::kBFloat16;
  Order order = Order::kAny;
  OnNan on_nan = OnNan::kAbort;
  bool relative = false;  // indices count from the window's first column

  // What every call needs comes first, since each line of the constant cache that a kernel touches costs it a miss.
  OutputRows indices;
  int64_t index_fill = 0;

  RowIntegers begin;
  RowIntegers end;
  RowIntegers index_offset;  // int32
  PageTable page_table;

  // These are optional.
  OutputRows raw_indices;  // the indices before the page table and the offset
  OutputRows values;
  OutputRows columns;  // int32: the plain columns, and -1 for fills and marked rows

  int64_t nan_marker = 0;        // slot 0 of a marked row
  uint32_t value_fill_bits = 0;  // already in the input's format
};

}  // namespace kernel_grid::topk
