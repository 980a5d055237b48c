#include "kernels/sampling/sample/op.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "kernels/sampling/sample/cpu.h"
#include "kernels/sampling/sample/plan.h"
#include "kernels/sampling/sample/sample_grid.h"
#include "kernels/sampling/sample/settings.h"

namespace kernel_grid::sampling {
namespace {

// A token and a block's number both have 31 bits.
constexpr int64_t kMaxSize = std::numeric_limits<int32_t>::max();

template <class Number>
struct Setting {
  const TensorView* tensor;
  Number number;
};

struct Filters {
  Setting<double> temperature;
  Setting<int64_t> top_k;
  Setting<double> top_p;
  Setting<double> min_p;
  bool joint;
};

void check_ints_per_row(const TensorView* tensor, const TensorView& logits) {
  if (!tensor) return;
  check_ints(*tensor);
  check_shape(*tensor, logits.shape.without_last());
}

void check_arguments(const TensorView& logits, const Filters& filters) {
  check_floats(logits);
  check_min_ndim(logits, 1);
  const Shape leading = logits.shape.without_last();
  require(logits.shape[-1] > 0 || leading.numel() == 0, "logits must have at least one token in a row, got shape ",
          logits.shape);
  check_at_most(logits, "tokens in a row", logits.shape[-1], kMaxSize);
  check_at_most(logits, "rows", leading.numel(), kMaxSize);

  for (const TensorView* tensor : {filters.temperature.tensor, filters.top_p.tensor, filters.min_p.tensor}) {
    if (!tensor) continue;
    check_dtype(*tensor, {DType::kFloat32});
    check_shape(*tensor, leading);
  }
  check_ints_per_row(filters.top_k.tensor, logits);

  require(filters.temperature.number >= 0, "temperature must be at least 0, got ", filters.temperature.number);
  for (const auto& [name, share] : {std::pair{"top_p", filters.top_p.number}, {"min_p", filters.min_p.number}}) {
    require(share >= 0 && share <= 1, name, " must be between 0 and 1, got ", share);
  }
}

bool is_matrix(const TensorView& tensor) { return tensor.has_contiguous_rows() && tensor.collapse(tensor.ndim() - 1); }

Matrix matrix_of(const TensorView& tensor) { return {tensor.data, *tensor.collapse(tensor.ndim() - 1)}; }

PerRow from_tensor(Caller& caller, const TensorView& given) {
  const TensorView tensor = given.collapse(given.ndim()) ? given : caller.contiguous(given);
  return {.data = tensor.as<char>(),
          .stride = *tensor.collapse(tensor.ndim()) * size_of(tensor.dtype),
          .is_wide = tensor.dtype == DType::kInt64};
}

PerRow per_row(Caller& caller, Setting<double> setting) {
  if (setting.tensor) return from_tensor(caller, *setting.tensor);
  return {.value = std::bit_cast<uint32_t>(static_cast<float>(std::min<double>(setting.number, kMaxTemperature)))};
}

// A number grows by `step` from one row to the next.
PerRow per_row(Caller& caller, Setting<int64_t> setting, int64_t step = 0) {
  if (setting.tensor) return from_tensor(caller, *setting.tensor);
  return {.stride = step, .value = static_cast<uint64_t>(setting.number)};
}

Problem describe(Caller& caller, const TensorView& logits, const Filters& filters) {
  Problem problem = {.logits = matrix_of(is_matrix(logits) ? logits : caller.contiguous(logits)),
                     .rows = logits.shape.without_last().numel(),
                     .width = static_cast<uint32_t>(logits.shape[-1]),
                     .joint = filters.joint};
  problem.parameters[kTemperature] = per_row(caller, filters.temperature);
  problem.parameters[kTopK] = per_row(caller, filters.top_k);
  problem.parameters[kTopP] = per_row(caller, filters.top_p);
  problem.parameters[kMinP] = per_row(caller, filters.min_p);
  return problem;
}

void run(Caller& caller, const TensorView& logits, const Problem& problem) {
  if (!logits.on_gpu()) return caller.run_on_cpu([&](int threads) { cpu::run(problem, logits.dtype, threads); });
  const auto suits = [&](const sample_grid::Row& row) { return row.Logit == to_string(logits.dtype); };
  caller.with_clusters([&](const Device& gpu) {
    const sample_grid::Entry* entry = caller.find_best(sample_grid::entries(), suits);
    const int code_capability = entry ? entry->arch.capability : 0;
    const Args args = {problem, plan(problem, logits.dtype, gpu, code_capability)};
    caller.launch_best("the sampler", sample_grid::entries(), suits, args);
  });
}

bool is_same_view(const TensorView& a, const TensorView& b) {
  for (int dim = 0; dim < a.ndim(); ++dim) {
    if (a.shape[dim] > 1 && a.strides[dim] != b.strides[dim]) return false;
  }
  return a.data == b.data;
}

void check_out(const TensorView& out, const TensorView& logits, const Filters& filters) {
  check_dtype(out, {logits.dtype});
  check_shape(out, logits.shape);
  check_no_self_overlap(out);
  require(is_same_view(out, logits) || !may_overlap(out, logits),
          "out must be logits itself or share no memory with it, got a tensor that overlaps it in another way");
  for (const TensorView* tensor :
       {filters.temperature.tensor, filters.top_k.tensor, filters.top_p.tensor, filters.min_p.tensor}) {
    if (tensor) check_no_overlap(out, *tensor);
  }
}

}  // namespace

void sample(Caller& caller, const TensorView& logits, const TensorView* temperatures, double temperature,
            const TensorView* top_ks, Size top_k, const TensorView* top_ps, double top_p, const TensorView* min_ps,
            double min_p, bool joint, const TensorView* seeds, Size seed, const TensorView* positions, Size position,
            std::optional<int64_t> logprobs) {
  const Filters filters = {
      {temperatures, temperature}, {top_ks, top_k.value()}, {top_ps, top_p}, {min_ps, min_p}, joint};
  check_arguments(logits, filters);
  check_ints_per_row(seeds, logits);
  check_ints_per_row(positions, logits);
  if (logprobs) check_range("logprobs", *logprobs, 0, logits.shape[-1]);

  const Sizes leading = logits.sizes().without_last();
  int64_t* const tokens = caller.new_output(leading, DType::kInt64).as<int64_t>();
  const auto optional_output = [&](const Sizes& sizes, DType dtype) -> void* {
    if (logprobs) return caller.new_output(sizes, dtype).data;
    caller.skip_output();
    return nullptr;
  };
  const Sizes top = leading.with_appended(Size::fixed(logprobs.value_or(0)));
  void* const logprob = optional_output(leading, DType::kFloat32);
  void* const top_tokens = optional_output(top, DType::kInt64);
  void* const top_logprobs = optional_output(top, DType::kFloat32);
  if (logits.numel() == 0) return;

  Problem problem = describe(caller, logits, filters);
  problem.parameters[kSeed] = per_row(caller, Setting{seeds, seed.value()}, 1);
  problem.parameters[kPosition] = per_row(caller, Setting{positions, position.value()});
  problem.tokens = tokens;
  problem.logprob = static_cast<float*>(logprob);
  problem.top_tokens = static_cast<int64_t*>(top_tokens);
  problem.top_logprobs = static_cast<float*>(top_logprobs);
  problem.top_count = static_cast<uint32_t>(logprobs.value_or(0));
  run(caller, logits, problem);
}

void filter_logits(Caller& caller, const TensorView& logits, const TensorView* temperatures, double temperature,
                   const TensorView* top_ks, Size top_k, const TensorView* top_ps, double top_p,
                   const TensorView* min_ps, double min_p, bool joint, const Written* out) {
  const Filters filters = {
      {temperatures, temperature}, {top_ks, top_k.value()}, {top_ps, top_p}, {min_ps, min_p}, joint};
  check_arguments(logits, filters);
  if (out) {
    check_out(*out, logits, filters);
    caller.skip_output();
  }
  const TensorView result = out ? TensorView{*out} : caller.new_output(logits.sizes(), logits.dtype);
  if (logits.numel() == 0) return;

  const bool is_direct = is_matrix(result);
  const TensorView target = is_direct ? result : caller.new_scratch(logits.shape, logits.dtype);
  Problem problem = describe(caller, logits, filters);
  problem.filtered = matrix_of(target);
  run(caller, logits, problem);
  if (!is_direct) caller.copy(result, target);
}

}  // namespace kernel_grid::sampling
