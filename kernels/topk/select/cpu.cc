#include "kernels/topk/select/cpu.h"

#include <algorithm>
#include <functional>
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
  template <typename Key>
  [[gnu::noinline]] std::span<const int32_t> operator()(const Key* keys, std::span<const int32_t> columns) {
    pairs_.resize(columns.size());
    columns_.resize(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) pairs_[i] = -int64_t{keys[i]} << 32 | columns[i];
    std::sort(pairs_.begin(), pairs_.end());
    std::copy(pairs_.begin(), pairs_.end(), columns_.begin());  // keeps the low halves
    return columns_;
  }

 private:
  std::vector<int64_t> pairs_;
  std::vector<int32_t> columns_;
};

// Writes convert(column) for each column, and then fills.
template <typename Element, typename Convert>
Element* write(const Problem& problem, const OutputRows& output, int64_t row, std::span<const int32_t> columns,
               Convert convert, int64_t fill) {
  Element* const first = static_cast<Element*>(output.data) + row * output.stride;
  Element* const rest = std::transform(columns.begin(), columns.end(), first,
                                       [&](int32_t column) { return static_cast<Element>(convert(column)); });
  std::fill(rest, first + problem.k, static_cast<Element>(fill));
  return first;
}

template <typename Bits>
[[gnu::noinline]] void write_row(const Problem& problem, int64_t row, const Bits* input, int64_t begin,
                                 std::span<const int32_t> columns, bool is_marked) {
  const auto write_indices = [&](const OutputRows& output, auto index_of) {
    const auto as = [&]<typename Index>(Index) {
      Index* const first = write<Index>(problem, output, row, columns, index_of, problem.index_fill);
      if (is_marked) *first = static_cast<Index>(problem.nan_marker);
    };
    output.is_int64 ? as(int64_t{}) : as(int32_t{});
  };
  const auto raw = [origin = problem.relative ? int32_t(begin) : 0](int32_t column) { return column - origin; };
  const int64_t offset = read(problem.index_offset, row, 0);
  if (const PageTable& table = problem.page_table; table.entries != nullptr) {
    const int64_t table_row = table.rows.data ? std::clamp<int64_t>(read(table.rows, row, 0), 0, table.last_row) : row;
    const int32_t* const pages = table.entries + table_row * table.row_stride;
    write_indices(problem.indices, [&](int32_t column) {
      const int64_t page = pages[raw(column) / table.page_size * table.page_stride];
      return page * table.page_size + raw(column) % table.page_size + offset;
    });
  } else {
    write_indices(problem.indices, [&](int32_t column) { return raw(column) + offset; });
  }
  if (problem.raw_indices.data) write_indices(problem.raw_indices, raw);
  if (problem.values.data) {
    write<Bits>(problem, problem.values, row, columns, [&](int32_t at) { return input[at]; }, problem.value_fill_bits);
  }
  if (problem.columns.data) write<int32_t>(problem, problem.columns, row, columns, std::identity(), -1);
}

template <typename Selector>
void run_rows(const Problem& problem, int64_t first_row, int64_t last_row) {
  Selector selector(problem.k, problem.longest);
  ValueOrder by_value;
  for (int64_t row = first_row; row < last_row; ++row) {
    const auto* input = static_cast<const typename Selector::Bits*>(problem.input) + row * problem.input_stride;
    int64_t end = std::clamp<int64_t>(read(problem.end, row, problem.width), 0, problem.width);
    const int64_t begin = std::clamp<int64_t>(read(problem.begin, row, 0), 0, end);
    end = std::min(end, begin + problem.longest);
    selector.select(input, begin, end);

    const bool has_nan = problem.on_nan != OnNan::kCountAsLargest && end - begin > problem.k && selector.saw_nan();
    require<RuntimeError>(!(has_nan && problem.on_nan == OnNan::kAbort), "input holds NaN in row ", row,
                          "; pass abort_when_nan_found=False to have such rows marked instead");
    std::span<const int32_t> columns(selector.columns(), has_nan ? 0 : selector.size());
    if (problem.order == Order::kByValue && !has_nan) columns = by_value(selector.keys(), columns);
    write_row(problem, row, input, begin, columns, has_nan);
  }
}

#ifdef __x86_64__
// The same code, with everything that it calls, in vectors twice as wide. Sorting and writing gain little from those,
// so they are marked noinline, which halves the time to compile this file.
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
  const int64_t grain = kElementsPerTask / (problem.longest + kElementsPerChoice * problem.k);
  parallel_for(problem.rows, grain, [&](int64_t first, int64_t last) { rows(problem, first, last); }, max_threads);
}

}  // namespace kernel_grid::topk::cpu
