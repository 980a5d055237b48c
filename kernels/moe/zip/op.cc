#include "kernels/moe/zip/op.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/moe/steps/run.h"

namespace kernel_grid::moe {
namespace {

// The chunks of one tensor, cut along its first dimension. Returns the rows of them all.
Size check_chunks(Tensors chunks, std::optional<Size> chunk_rows) {
  check_floats(chunks[0]);
  check_one_dtype(chunks);
  if (chunk_rows) check_range("subbatch_rows", chunk_rows->value(), 1, kMaxRows);
  Size rows = 0;
  for (const TensorView& chunk : chunks) {
    check_min_ndim(chunk, 1);
    require(std::equal(chunk.shape.begin() + 1, chunk.shape.end(), chunks[0].shape.begin() + 1, chunks[0].shape.end()),
            "the items of ", chunk.name, " may differ only in their first dimension, got shapes ", chunks[0].shape,
            " and ", chunk.shape);
    rows = rows + chunk.size(0);
  }
  if (!chunk_rows || rows.value() == 0) return rows;
  for (const TensorView& chunk : chunks) {
    require(&chunk == &chunks.back() ? chunk.shape[0] <= chunk_rows->value() : chunk.shape[0] == chunk_rows->value(),
            "the items of ", chunk.name, " must have subbatch_rows (", chunk_rows->value(),
            ") rows, or fewer in the last, got shape ", chunk.shape);
  }
  return rows;
}

}  // namespace

void zip_add(Caller& caller, WrittenTensors acc, const TensorView& rows, const TensorView& idx, Size zipped_rows,
             std::optional<Size> chunk_rows) {
  const bool has_rows = check_chunks(acc, chunk_rows).value() > 0;
  check_floats(rows);
  check_matrix(rows);
  check_ints(idx);
  check_ndim(idx, 1);
  check_at_most(idx, "elements, one for each of the rows", idx.shape[0], rows.shape[0]);
  check_range("zipped_rows", zipped_rows.value(), 0, kMaxRows);
  for (const TensorView& chunk : acc) {
    if (has_rows) check_shape(chunk, {chunk.shape[0], rows.shape[1]});
    check_contiguous(chunk);
    check_no_overlap(chunk, rows);
    check_no_overlap(chunk, idx);
  }
  check_on_gpu(rows);
  if (!has_rows) return;

  ConvertRows<1> step{.source = floats_of(caller.contiguous(rows)), .index = ints_of(caller.contiguous(idx))};
  for (const TensorView& chunk : acc) {
    step.target = floats_of(chunk);
    step.first_row += std::exchange(step.target_rows, chunk.shape[0]);
    convert_rows(caller, step, idx.shape[0], rows.shape[1]);
  }
}

void zip_prob(Caller& caller, Tensors probs, const TensorView& rowmap, const TensorView& ids,
              std::optional<Size> chunk_rows) {
  check_ndim(probs[0], 1);
  const int64_t rows = check_chunks(probs, chunk_rows).value();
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
                  .output = caller.new_output(ids.sizes(), probs[0].dtype).data,
                  .ids = ints_of(caller.contiguous(ids)),
                  .slots = ids.shape[1],
                  .rowmap = caller.contiguous(rowmap).as<int32_t>(),
                  .experts = rowmap.shape[1]};
  const auto describe = [&](int64_t i) { return chunks[i]; };
  step.chunks.in_batches(chunks.size(), describe, [&](int64_t first_chunk) {
    step.first_batch = first_chunk == 0;
    run_step(caller, {ids.numel(), step});
  });
}

void merge_cast(Caller& caller, Tensors chunks, DType dtype) {
  Sizes shape = chunks[0].sizes();
  const Size rows = check_chunks(chunks, std::nullopt);
  shape[0] = rows;
  check_floats("dtype", dtype);
  check_on_gpu(chunks[0]);

  const TensorView out = caller.new_output(shape, dtype);
  int64_t filled = 0;
  for (const TensorView& chunk : chunks) {
    const AnyFloats source = floats_of(caller.contiguous(chunk)), target{element_at(out, filled), dtype};
    convert(caller, source, target, chunk.numel());
    filled += chunk.numel();
  }
}

}  // namespace kernel_grid::moe
