#include "kernels/runtime/grid/table.h"

#include "tools/testing/check.h"

namespace kernel_grid {
namespace {

using TestEntry = Entry<int, int>;

constexpr TestEntry entry(std::string_view name, int capability, Target target, bool ptx = false, int row = 0) {
  return {name, {capability, target}, ptx, 0, row, nullptr};
}

constexpr TestEntry kEntries[] = {
    entry("80", 80, Target::kPlain, true),     entry("80 again", 80, Target::kPlain, true, 1),
    entry("86", 86, Target::kPlain),           entry("90a", 90, Target::kExact, true),
    entry("100f", 100, Target::kFamily, true), entry("103", 103, Target::kPlain),
    entry("100a", 100, Target::kExact),
};
constexpr std::span<const TestEntry> kTable = kEntries;

std::string_view chosen(int capability, std::span<const TestEntry> table = kTable) {
  const TestEntry* found = best(table, capability, [](const TestEntry&) { return true; });
  return found ? found->name : "none";
}

TEST(the_most_specific_code_wins) {
  CHECK(chosen(100) == "100a");
  CHECK(chosen(103) == "100f");
  CHECK(chosen(90) == "90a");
  CHECK(chosen(89) == "86");
  CHECK(chosen(80) == "80");
}

TEST(only_plain_ptx_runs_on_a_later_generation) {
  CHECK(chosen(120) == "80");
  CHECK(chosen(120, kTable.subspan(2)) == "none");
  CHECK(chosen(75) == "none");
  CHECK(chosen(90, {}) == "none");
}

TEST(the_predicate_filters_before_the_choice) {
  CHECK(best(kTable, 90, [](const TestEntry& e) { return e.row == 1; })->name == "80 again");
}

TEST(an_entry_can_be_forced_by_name) {
  CHECK(runs_on(*find(kTable, "80"), 90));
  CHECK(!runs_on(*find(kTable, "86"), 90));
  CHECK(!runs_on(*find(kTable, "100a"), 103));
  CHECK(find(kTable, "75") == nullptr);
}

TEST(errors_name_what_was_found_what_was_built_and_the_flag) {
  CHECK(unsupported_gpu_message("op", 75, kTable.first(3)) ==
        "op has no kernel for this GPU (compute capability 7.5). It was built for 8.0+PTX,8.6; "
        "rebuild with --//:cuda_archs=8.0+PTX,8.6,7.5");
  CHECK(unsupported_gpu_message("op", 120, kTable.first(0)).ends_with("no GPU; rebuild with --//:cuda_archs=12.0a"));
  CHECK(unsupported_driver_message("op", 12040, 13000)
            .starts_with("op was built with CUDA 13.0, but the driver supports CUDA 12.4."));
}

}  // namespace
}  // namespace kernel_grid
