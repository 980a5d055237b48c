#include "kernels/moe/router/op.h"

#include <algorithm>

#include "kernels/moe/router/scan_grid.h"
#include "kernels/moe/steps/run.h"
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

void run_scan(Caller& caller, const ScanArgs& args) {
  caller.launch_best("the scan of ids", scan_grid::entries(), args);
}

// Waits for the GPU, and returns how many ids are in use.
Size scan_and_count(Caller& caller, ScanArgs scan) {
  const TensorView total = caller.new_scratch({1}, DType::kInt32);
  scan.total = total.as<int32_t>();
  run_scan(caller, scan);
  return caller.read_count(total);
}

}  // namespace

void router_metadata(Caller& caller, const TensorView& ids, const TensorView& expert_cumsum, Size width) {
  const int64_t slots = width.value();
  check_ids(ids);
  check_matrix(ids);
  require(slots == ids.shape[1], "K must be the width of ids (", ids.shape[1], "), got ", slots);
  check_ints(expert_cumsum);
  check_ndim(expert_cumsum, 1);
  check_on_gpu(ids);

  const ScanArgs scan = prepare_ranks(caller, ids, ScanKind::kRankUnlessNegative);
  const Size in_use = scan_and_count(caller, scan);
  const auto pairs = static_cast<int32_t>(in_use.value());

  const int64_t tokens = ids.shape[0], words_each = size_of(expert_cumsum.dtype) / sizeof(int32_t);
  const TensorView offsets = caller.new_output({expert_cumsum.size(0) + 1}, expert_cumsum.dtype);
  const PrependZeros prepend{offsets.as<int32_t>(), words_each, caller.contiguous(expert_cumsum).as<int32_t>()};
  const auto new_output = [&](Size count) { return caller.new_output({count}, DType::kInt32).as<int32_t>(); };
  int32_t *sorted_tokens = new_output(in_use), *order = new_output(in_use), *inverse = new_output(in_use);
  const CompactPairs compact{scan.input,
                             scan.output,
                             tokens,
                             slots,
                             pairs,
                             caller.new_ints(pairs),
                             caller.new_ints(pairs),
                             new_output(ids.size(0) + 1)};
  run_step(caller, {offsets.numel() * words_each, prepend});
  run_step(caller, {std::max(ids.numel(), tokens + 1), compact});
  routing::stable_argsort(caller, compact.pair_ids, pairs, order);
  run_step(caller, {pairs, ApplyOrder{order, compact.pair_tokens, inverse, sorted_tokens}});
}

void count_cumsum(Caller& caller, const TensorView& x, Size expert_count, bool do_cumsum) {
  const int64_t experts = expert_count.value();
  check_ids(x);
  check_range("E", experts, 0, kMaxRows);
  check_on_gpu(x);

  const AnyInts ids = ints_of(caller.contiguous(x));
  const TensorView counts = caller.new_output({expert_count}, DType::kInt32);
  int32_t* sums = caller.new_output({do_cumsum ? expert_count : Size()}, DType::kInt32).as<int32_t>();
  int32_t* scratch = do_cumsum ? caller.new_ints(kMaxScanBlocks) : nullptr;
  run_step(caller, {experts, PrependZeros{counts.as<int32_t>(), experts, nullptr}});
  run_step(caller, {x.numel(), CountIds{ids, counts.as<int32_t>(), experts}});
  if (do_cumsum) run_scan(caller, {ScanKind::kRunningSum, ints_of(counts), int32_t(experts), sums, nullptr, scratch});
}

void filter_scores(Caller& caller, const TensorView& probs, const TensorView& ids) {
  check_floats(probs);
  check_ids(ids);
  check_shape(ids, probs.shape);
  check_on_gpu(probs);

  const ScanArgs scan = prepare_ranks(caller, ids, ScanKind::kRankUnlessMinusOne);
  const Size kept = scan_and_count(caller, scan);
  const void* source = caller.contiguous(probs).data;
  void* out = caller.new_output({kept}, probs.dtype).data;
  routing::scatter_rows(caller, source, {scan.output, scan.count, 1, 1, 0}, out, kept.value(), size_of(probs.dtype));
}

void filter_scores_backward(Caller& caller, const TensorView& ids, const TensorView& g) {
  check_ids(ids);
  check_floats(g);
  check_ndim(g, 1);
  check_at_most(g, "elements, one for each of the ids", g.numel(), ids.numel());
  check_on_gpu(ids);

  const ScanArgs scan = prepare_ranks(caller, ids, ScanKind::kRankUnlessMinusOne);
  const void* source = caller.contiguous(g).data;
  void* out = caller.new_output(ids.sizes(), g.dtype).data;
  run_scan(caller, scan);
  routing::gather_rows(caller, source, g.numel(), scan.output, out, scan.count, size_of(g.dtype));
}

}  // namespace kernel_grid::moe
