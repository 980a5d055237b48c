#include "kernels/runtime/host/tensor_view.h"

#include <cstdlib>
#include <numeric>

namespace kernel_grid {
namespace {

// The bytes [first, last) that a tensor's elements lie in.
struct Extent {
  int64_t first;
  int64_t last;
};

// Leaves out the dimensions whose stride in bytes is a multiple of `period`, unless that is zero.
Extent extent_of(const TensorView& tensor, int64_t period = 0) {
  const int64_t bytes = size_of(tensor.dtype);
  const auto address = static_cast<int64_t>(reinterpret_cast<intptr_t>(tensor.data));
  Extent extent{address, address + bytes};
  for (int dim = 0; dim < tensor.ndim(); ++dim) {
    const int64_t stride = tensor.strides[dim] * bytes;
    if (period != 0 && stride % period == 0) continue;
    (stride < 0 ? extent.first : extent.last) += (tensor.shape[dim] - 1) * stride;
  }
  return extent;
}

// The largest step in bytes of which every step between rows is a multiple; zero if there is one row.
int64_t row_period(const TensorView& tensor) {
  int64_t period = 0;
  for (int dim = 0; dim + 1 < tensor.ndim(); ++dim) {
    if (tensor.shape[dim] > 1) period = std::gcd(period, tensor.strides[dim] * size_of(tensor.dtype));
  }
  return period;
}

}  // namespace

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) text += concat(text.empty() ? "" : ", ", size);
  return concat("[", text, "]");
}

std::string device_name(int device) {
  return device == kCpu ? "cpu" : device == kMeta ? "meta" : concat("cuda:", device);
}

Sizes TensorView::sizes() const {
  Sizes all;
  for (int dim = 0; dim < ndim(); ++dim) all.push_back(size(dim));
  return all;
}

TensorView contiguous_view(void* data, const Shape& shape, DType dtype, int device) {
  TensorView view{.data = data, .dtype = dtype, .device = device, .shape = shape, .strides = shape};
  uint64_t stride = 1;  // wraps only for a shape that cannot be allocated
  for (int dim = shape.ndim() - 1; dim >= 0; --dim) {
    view.strides[dim] = static_cast<int64_t>(stride);
    stride *= std::max<int64_t>(shape[dim], 1);
  }
  return view;
}

bool TensorView::is_contiguous() const { return numel() <= 1 || collapse(ndim()) == 1; }

std::optional<int64_t> TensorView::collapse(int dims) const {
  if (numel() == 0) return 0;
  int64_t stride = 0, count = 1;
  for (int dim = dims - 1; dim >= 0; --dim) {
    if (shape[dim] == 1) continue;
    if (count == 1) stride = strides[dim];
    if (strides[dim] != stride * count) return std::nullopt;
    count *= shape[dim];
  }
  return stride;
}

bool TensorView::may_overlap_itself() const {
  if (numel() == 0) return false;
  // Every dimension must step over all that the dimensions with smaller strides can reach.
  for (int dim = 0; dim < ndim(); ++dim) {
    if (shape[dim] == 1) continue;
    int64_t reach = 0;
    for (int other = 0; other < ndim(); ++other) {
      const int64_t step = std::abs(strides[other]);
      if (other != dim && step <= std::abs(strides[dim])) reach += (shape[other] - 1) * step;
    }
    if (std::abs(strides[dim]) <= reach) return true;
  }
  return false;
}

bool may_overlap(const TensorView& a, const TensorView& b) {
  if (a.device != b.device || a.numel() == 0 || b.numel() == 0) return false;
  const Extent all_a = extent_of(a), all_b = extent_of(b);
  if (all_a.last <= all_b.first || all_b.last <= all_a.first) return false;

  // The rows interleave. They are still apart if, modulo their common period, one row fits in the other's gap.
  const int64_t period = std::gcd(row_period(a), row_period(b));
  if (period == 0) return true;
  const Extent row_a = extent_of(a, period), row_b = extent_of(b, period);
  const int64_t distance = ((row_b.first - row_a.first) % period + period) % period;
  return distance < row_a.last - row_a.first || distance + (row_b.last - row_b.first) > period;
}

}  // namespace kernel_grid
