#include "kernels/topk/select/cpu.h"

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/runtime/host/errors.h"
#include "kernels/runtime/host/parallel_for.h"
#include "kernels/topk/select/cpu_selector.h"

namespace kernel_grid::topk::cpu {
namespace {

// About what it costs to wake a thread, in elements read. Choosing one element costs as much as reading this many.
constexpr int64_t kElementsPerTask = 1 << 17;
constexpr int64_t kElementsPerChoice = 64;

int64_t read(const RowIntegers& integers, int64_t row, int64_t absent) {
  if (integers.data == nullptr) return absent;
  const int64_t at = row * integers.stride;
  return integers.is_int64 ? static_cast<const int64_t*>(integers.data)[at]
                           : static_cast<const int32_t*>(integers.data)[at];
}

// Reorders chosen columns by falling value, then rising column.
class ValueOrder {
 public:
  template <typename Selector>
  std::span<const int32_t> operator()(const Selector& selector) {
    pairs_.resize(selector.size());
    columns_.resize(selector.size());
    for (int64_t i = 0; i < selector.size(); ++i)
      pairs_[i] = -int64_t{selector.keys()[i]} << 32 | selector.columns()[i];
    std::sort(pairs_.begin(), pairs_.end());
    std::copy(pairs_.begin(), pairs_.end(), columns_.begin());  // keeps the low halves
    return columns_;
  }

 private:
  std::vector<int64_t> pairs_;
  std::vector<int32_t> columns_;
};

template <typename Index>
void write_indices(const Problem& problem, int64_t row, std::span<const int32_t> columns, bool has_nan) {
  Index* const first = static_cast<Index*>(problem.indices) + row * problem.indices_stride;
  const int64_t offset = read(problem.index_offset, row, 0);
  const PageTable& table = problem.page_table;
  Index* out = first;
  for (const int32_t column : columns) {
    int64_t index = column;
    if (table.entries != nullptr) {
      const int64_t page = table.entries[row * table.row_stride + column / table.page_size * table.page_stride];
      index = page * table.page_size + column % table.page_size;
    }
    *out++ = static_cast<Index>(index + offset);
  }
  std::fill(out, first + problem.k, static_cast<Index>(problem.index_fill));
  if (has_nan) *first = kNanMarker;
}

template <typename Bits>
void write_row(const Problem& problem, int64_t row, const Bits* input, std::span<const int32_t> columns, bool has_nan) {
  (problem.indices_are_int64 ? write_indices<int64_t> : write_indices<int32_t>)(problem, row, columns, has_nan);
  if (problem.values != nullptr) {
    Bits* const values = static_cast<Bits*>(problem.values) + row * problem.k;
    Bits* const rest = std::transform(columns.begin(), columns.end(), values, [&](int32_t at) { return input[at]; });
    std::fill(rest, values + problem.k, static_cast<Bits>(problem.value_fill_bits));
  }
  if (problem.columns != nullptr) {
    int32_t* const plain = problem.columns + row * problem.k;
    std::fill(std::copy(columns.begin(), columns.end(), plain), plain + problem.k, -1);
  }
}

template <typename Selector>
void run_rows(const Problem& problem, int64_t first_row, int64_t last_row) {
  Selector selector(problem.k, problem.width);
  ValueOrder by_value;
  for (int64_t row = first_row; row < last_row; ++row) {
    const auto* input = static_cast<const typename Selector::Bits*>(problem.input) + row * problem.input_stride;
    const int64_t end = std::clamp<int64_t>(read(problem.end, row, problem.width), 0, problem.width);
    const int64_t begin = std::clamp<int64_t>(read(problem.begin, row, 0), 0, end);
    selector.select(input, begin, end);

    const bool has_nan = end - begin > problem.k && selector.saw_nan();
    require<RuntimeError>(!(has_nan && problem.abort_on_nan), "input holds NaN in row ", row,
                          "; pass abort_when_nan_found=False to have such rows marked instead");
    std::span<const int32_t> columns(selector.columns(), has_nan ? 0 : selector.size());
    if (problem.order == Order::kByValue && !has_nan) columns = by_value(selector);
    write_row(problem, row, input, columns, has_nan);
  }
}

#ifdef __x86_64__
// The same code, with everything that it calls, in vectors twice as wide.
template <typename Selector>
[[gnu::target("avx2"), gnu::flatten]] void run_rows_avx2(const Problem& problem, int64_t first_row, int64_t last_row) {
  run_rows<Selector>(problem, first_row, last_row);
}
#endif

template <typename Selector>
auto* fastest_run_rows() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return run_rows_avx2<Selector>;
#endif
  return run_rows<Selector>;
}

}  // namespace

void run(const Problem& problem, int max_threads) {
  if (problem.k == 0) return;
  const auto rows = problem.value_type == ValueType::kBFloat16  ? fastest_run_rows<BFloat16Selector>()
                    : problem.value_type == ValueType::kFloat16 ? fastest_run_rows<Float16Selector>()
                                                                : fastest_run_rows<Float32Selector>();
  const int64_t grain = kElementsPerTask / (problem.width + kElementsPerChoice * problem.k);
  parallel_for(problem.rows, grain, [&](int64_t first, int64_t last) { rows(problem, first, last); }, max_threads);
}

}  // namespace kernel_grid::topk::cpu
