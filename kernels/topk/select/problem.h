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

// Slot 0 of a row that holds a NaN, when NaN does not abort.
inline constexpr int32_t kNanMarker = 0x3F3F3F3F;

// One int32 or int64 per row. Absent when `data` is null.
struct RowIntegers {
  const void* data = nullptr;
  int64_t stride = 0;
  bool is_int64 = false;
};

// Maps column c to entries[row, c / page_size] * page_size + c % page_size. Absent when `entries` is null.
struct PageTable {
  const int32_t* entries = nullptr;
  int64_t row_stride = 0;
  int64_t page_stride = 0;
  int32_t page_size = 0;
};

// Strides count elements. Within a row, the input and the outputs are contiguous.
struct Problem {
  const void* input = nullptr;  // aligned to its element only
  int64_t input_stride = 0;
  int64_t rows = 0;
  int32_t width = 0;
  int32_t k = 0;
  ValueType value_type = ValueType::kBFloat16;
  Order order = Order::kAny;
  bool abort_on_nan = true;
  bool indices_are_int64 = true;

  RowIntegers begin;
  RowIntegers end;
  RowIntegers index_offset;
  PageTable page_table;

  void* indices = nullptr;
  int64_t indices_stride = 0;
  void* values = nullptr;      // optional; [rows, k], contiguous
  int32_t* columns = nullptr;  // optional; [rows, k], contiguous: plain columns, -1 for fills and NaN rows

  int64_t index_fill = 0;
  uint32_t value_fill_bits = 0;  // already in the input's format
};

}  // namespace kernel_grid::topk
