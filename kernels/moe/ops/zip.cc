#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/moe/ops/arguments.h"

namespace kernel_grid::moe {
namespace {

// The chunks of one tensor, cut along its first dimension. Returns the rows of them all.
int64_t check_chunks(Tensors chunks, std::optional<int64_t> chunk_rows) {
  check_floats(chunks[0]);
  check_one_dtype(chunks);
  if (chunk_rows) check_range("subbatch_rows", *chunk_rows, 1, kMaxRows);
  int64_t rows = 0;
  for (const TensorView& chunk : chunks) {
    check_min_ndim(chunk, 1);
    require(std::equal(chunk.shape.begin() + 1, chunk.shape.end(), chunks[0].shape.begin() + 1, chunks[0].shape.end()),
            "the items of ", chunk.name, " may differ only in their first dimension, got shapes ", chunks[0].shape,
            " and ", chunk.shape);
    rows += chunk.shape[0];
  }
  if (!chunk_rows || rows == 0) return rows;
  for (const TensorView& chunk : chunks) {
    require(&chunk == &chunks.back() ? chunk.shape[0] <= *chunk_rows : chunk.shape[0] == *chunk_rows, "the items of ",
            chunk.name, " must have subbatch_rows (", *chunk_rows, ") rows, or fewer in the last, got shape ",
            chunk.shape);
  }
  return rows;
}

}  // namespace

void zip_add(Caller& caller, Tensors acc, const TensorView& rows, const TensorView& idx, int64_t zipped_rows,
             std::optional<int64_t> chunk_rows) {
  const bool has_rows = check_chunks(acc, chunk_rows) > 0;
  check_floats(rows);
  check_matrix(rows);
  check_ints(idx);
  check_ndim(idx, 1);
  check_at_most(idx, "elements, one for each of the rows", idx.shape[0], rows.shape[0]);
  check_range("zipped_rows", zipped_rows, 0, kMaxRows);
  for (const TensorView& chunk : acc) {
    if (has_rows) check_shape(chunk, {chunk.shape[0], rows.shape[1]});
    check_contiguous(chunk);
    check_no_overlap(chunk, rows);
    check_no_overlap(chunk, idx);
  }
  check_on_gpu(rows);
  if (!has_rows) return;

  ConvertRows<1> step{.source = floats_of(caller.contiguous(rows)), .index = ints_of(caller.contiguous(idx))};
  caller.run([&](const Execution& on) {
    for (const TensorView& chunk : acc) {
      step.target = floats_of(chunk);
      step.first_row += std::exchange(step.target_rows, chunk.shape[0]);
      convert_rows(on, step, idx.shape[0], rows.shape[1]);
    }
  });
}

void zip_prob(Caller& caller, Tensors probs, const TensorView& rowmap, const TensorView& ids,
              std::optional<int64_t> chunk_rows) {
  check_ndim(probs[0], 1);
  const int64_t rows = check_chunks(probs, chunk_rows);
  require(rows <= kMaxRows, "probs may have at most ", kMaxRows, " elements in all, got ", rows);
  check_rowmap(rowmap);
  if (!chunk_rows) check_one_per_expert("probs", probs.size(), rowmap.shape[1]);
  check_ints(ids);
  check_ndim(ids, 2);
  check_same_rows(ids, rowmap);
  check_on_gpu(probs[0]);

  std::vector<std::pair<int64_t, const void*>> chunks;
  for (const TensorView& chunk : probs) chunks.emplace_back(chunk.numel(), caller.contiguous(chunk).data);
  LookUpRows step{.element_bytes = size_of(probs[0].dtype),
                  .output = caller.new_output(ids.shape, probs[0].dtype).data,
                  .ids = ints_of(caller.contiguous(ids)),
                  .slots = ids.shape[1],
                  .rowmap = caller.contiguous(rowmap).as<int32_t>(),
                  .experts = rowmap.shape[1]};
  caller.run([&](const Execution& on) {
    const auto describe = [&](int64_t i) { return chunks[i]; };
    step.chunks.in_batches(chunks.size(), describe, [&](int64_t first_chunk) {
      step.first_batch = first_chunk == 0;
      run_step(on, {ids.numel(), step});
    });
  });
}

void merge_cast(Caller& caller, Tensors chunks, DType dtype) {
  Shape shape = chunks[0].shape;
  shape[0] = check_chunks(chunks, std::nullopt);
  check_floats("dtype", dtype);
  check_on_gpu(chunks[0]);

  const TensorView out = caller.new_output(shape, dtype);
  int64_t filled = 0;
  for (const TensorView& chunk : chunks) {
    const AnyFloats source = floats_of(caller.contiguous(chunk)), target{element_at(out, filled), dtype};
    caller.run([&](const Execution& on) { convert(on, source, target, chunk.numel()); });
    filled += chunk.numel();
  }
}

}  // namespace kernel_grid::moe
