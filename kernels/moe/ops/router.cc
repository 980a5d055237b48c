#include <algorithm>

#include "kernels/moe/ops/arguments.h"
#include "kernels/shared/routing/rows.h"
#include "kernels/shared/routing/sort.h"

namespace kernel_grid::moe {
namespace {

void check_ids(const TensorView& ids) {
  check_ints(ids);
  check_at_most(ids, "elements", ids.numel(), kMaxRows);
}

ScanArgs prepare_ranks(Caller& caller, const TensorView& ids, ScanKind kind) {
  int32_t* scratch = caller.new_ints(kMaxScanBlocks + ids.numel());
  return {kind, ints_of(caller.contiguous(ids)), int32_t(ids.numel()), scratch + kMaxScanBlocks, nullptr, scratch};
}

// Waits for the GPU, and returns how many ids are in use.
int32_t scan_and_count(Caller& caller, ScanArgs scan) {
  return caller.run_and_read([&](const Execution& on, int32_t* total) {
    scan.total = total;
    run_scan(on, scan);
  });
}

}  // namespace

void router_metadata(Caller& caller, const TensorView& ids, const TensorView& expert_cumsum, int64_t slots) {
  check_ids(ids);
  check_matrix(ids);
  require(slots == ids.shape[1], "K must be the width of ids (", ids.shape[1], "), got ", slots);
  check_ints(expert_cumsum);
  check_ndim(expert_cumsum, 1);
  check_on_gpu(ids);

  const ScanArgs scan = prepare_ranks(caller, ids, ScanKind::kRankUnlessNegative);
  const int32_t pairs = scan_and_count(caller, scan);

  const int64_t tokens = ids.shape[0], words_each = size_of(expert_cumsum.dtype) / sizeof(int32_t);
  const TensorView offsets = caller.new_output({expert_cumsum.numel() + 1}, expert_cumsum.dtype);
  const PrependZeros prepend{offsets.as<int32_t>(), words_each, caller.contiguous(expert_cumsum).as<int32_t>()};
  const auto new_output = [&](int64_t count) { return caller.new_output({count}, DType::kInt32).as<int32_t>(); };
  int32_t *sorted_tokens = new_output(pairs), *order = new_output(pairs), *inverse = new_output(pairs);
  const CompactPairs compact{scan.input,
                             scan.output,
                             tokens,
                             slots,
                             pairs,
                             caller.new_ints(pairs),
                             caller.new_ints(pairs),
                             new_output(tokens + 1)};
  const size_t sort_bytes = routing::stable_argsort_workspace(pairs, ids.device);
  void* sort_scratch = caller.new_scratch(sort_bytes, DType::kUInt8).data;
  caller.run([&](const Execution& on) {
    run_step(on, {offsets.numel() * words_each, prepend});
    run_step(on, {std::max(ids.numel(), tokens + 1), compact});
    routing::stable_argsort(compact.pair_ids, pairs, order, sort_scratch, sort_bytes, on.device, on.stream);
    run_step(on, {pairs, ApplyOrder{order, compact.pair_tokens, inverse, sorted_tokens}});
  });
}

void count_cumsum(Caller& caller, const TensorView& x, int64_t experts, bool do_cumsum) {
  check_ids(x);
  check_range("E", experts, 0, kMaxRows);
  check_on_gpu(x);

  const AnyInts ids = ints_of(caller.contiguous(x));
  const TensorView counts = caller.new_output({experts}, DType::kInt32);
  int32_t* sums = caller.new_output({do_cumsum ? experts : 0}, DType::kInt32).as<int32_t>();
  int32_t* scratch = do_cumsum ? caller.new_ints(kMaxScanBlocks) : nullptr;
  caller.run([&](const Execution& on) {
    run_step(on, {experts, PrependZeros{counts.as<int32_t>(), experts, nullptr}});
    run_step(on, {x.numel(), CountIds{ids, counts.as<int32_t>(), experts}});
    if (do_cumsum) run_scan(on, {ScanKind::kRunningSum, ints_of(counts), int32_t(experts), sums, nullptr, scratch});
  });
}

void filter_scores(Caller& caller, const TensorView& probs, const TensorView& ids) {
  check_floats(probs);
  check_ids(ids);
  check_shape(ids, probs.shape);
  check_on_gpu(probs);

  const ScanArgs scan = prepare_ranks(caller, ids, ScanKind::kRankUnlessMinusOne);
  const int32_t kept = scan_and_count(caller, scan);
  const void* source = caller.contiguous(probs).data;
  void* out = caller.new_output({kept}, probs.dtype).data;
  caller.run([&](const Execution& on) {
    routing::scatter_rows(source, {scan.output, scan.count, 1, 1, 0}, out, kept, size_of(probs.dtype), on.device,
                          on.stream);
  });
}

void filter_scores_backward(Caller& caller, const TensorView& ids, const TensorView& g) {
  check_ids(ids);
  check_floats(g);
  check_ndim(g, 1);
  check_at_most(g, "elements, one for each of the ids", g.numel(), ids.numel());
  check_on_gpu(ids);

  const ScanArgs scan = prepare_ranks(caller, ids, ScanKind::kRankUnlessMinusOne);
  const void* source = caller.contiguous(g).data;
  void* out = caller.new_output(ids.shape, g.dtype).data;
  caller.run([&](const Execution& on) {
    run_scan(on, scan);
    routing::gather_rows(source, g.numel(), scan.output, out, scan.count, size_of(g.dtype), on.device, on.stream);
  });
}

}  // namespace kernel_grid::moe
