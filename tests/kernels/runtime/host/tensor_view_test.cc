#include "kernels/runtime/host/tensor_view.h"

#include <random>
#include <set>
#include <vector>

#include "kernels/runtime/host/checks.h"
#include "tools/testing/check.h"

namespace kernel_grid {
namespace {

alignas(8) char memory[4096];

TensorView view(Shape shape, Shape strides, int offset = 0, DType dtype = DType::kInt32) {
  return {"x", memory + 2048 + offset * size_of(dtype), dtype, kCpu, shape, strides};
}

// The offset of each element, in row-major order.
std::vector<int64_t> offsets(const TensorView& tensor) {
  std::vector<int64_t> all = {0};
  for (int dim = 0; dim < tensor.ndim(); ++dim) {
    std::vector<int64_t> longer;
    for (const int64_t offset : all) {
      for (int64_t i = 0; i < tensor.shape[dim]; ++i) longer.push_back(offset + i * tensor.strides[dim]);
    }
    all = longer;
  }
  return all;
}

std::set<const char*> bytes(const TensorView& tensor) {
  std::set<const char*> all;
  for (const int64_t offset : offsets(tensor)) {
    for (int i = 0; i < size_of(tensor.dtype); ++i) all.insert(tensor.as<char>() + offset * size_of(tensor.dtype) + i);
  }
  return all;
}

TensorView random_view(std::mt19937& random) {
  Shape shape, strides;
  for (int dims = random() % 4; dims > 0; --dims) {
    shape.push_back(random() % 4);
    strides.push_back(static_cast<int>(random() % 16) - 3);
  }
  return view(shape, strides, random() % 16, random() % 2 ? DType::kInt32 : DType::kFloat16);
}

TEST(no_overlap_is_ever_missed) {
  std::mt19937 random(0);
  for (int i = 0; i < 50000; ++i) {
    const TensorView a = random_view(random), b = random_view(random);
    const std::set<const char*> of_a = bytes(a);
    if (std::ssize(of_a) < a.numel() * size_of(a.dtype)) CHECK(a.may_overlap_itself());
    if (std::ranges::any_of(bytes(b), [&](const char* byte) { return of_a.contains(byte); })) CHECK(may_overlap(a, b));
  }
}

TEST(ordinary_layouts_do_not_overlap) {
  CHECK(!view({3, 4}, {1, 3}).may_overlap_itself());
  CHECK(!view({3, 1, 4}, {9, 0, 2}).may_overlap_itself());
  CHECK(!may_overlap(view({4}, {1}), view({4}, {1}, 4)));
  CHECK(!may_overlap(view({5, 6}, {10, 1}), view({5, 4}, {10, 1}, 6)));
  CHECK(!may_overlap(view({0}, {1}), view({4}, {1})));
}

TEST(dimensions_collapse_exactly_when_elements_are_evenly_spaced) {
  std::mt19937 random(1);
  for (int i = 0; i < 50000; ++i) {
    const TensorView tensor = random_view(random);
    const std::vector<int64_t> all = offsets(tensor);
    const int64_t step = all.size() > 1 ? all[1] : 0;
    bool even = true;
    for (int64_t at = 0; at < std::ssize(all); ++at) even &= all[at] == at * step;
    const std::optional<int64_t> stride = tensor.collapse(tensor.ndim());
    CHECK(stride.has_value() == even);
    CHECK(!even || stride == step);
    CHECK(tensor.is_contiguous() == (all.size() <= 1 || (even && step == 1)));
  }
}

TEST(messages_say_what_was_given_and_what_is_allowed) {
  TensorView tensor = view({2, 3}, {1, 2});
  CHECK_THROWS(check_dtype(tensor, {DType::kUInt8, DType::kFloat8E4M3}), TypeError,
               "x must be uint8 or float8_e4m3fn, got int32");
  CHECK_THROWS(check_contiguous(tensor), ValueError, "got shape [2, 3] with strides [1, 2]");
  CHECK_THROWS(check_on_gpu(tensor), ValueError, "x must be on a CUDA device");
  tensor.device = 1;
  CHECK_THROWS(check_same_device(view({}, {}), tensor), ValueError, "(cuda:1), got a tensor on cpu");
  CHECK(concat("eps ", -1e-9, ", n ", 3) == "eps -1e-09, n 3");
}

}  // namespace
}  // namespace kernel_grid
