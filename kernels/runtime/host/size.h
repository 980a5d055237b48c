// The sizes of an operator's outputs. In an ordinary call a Size is just a number. While torch.compile traces with
// dynamic shapes it also remembers its formula, so the code that allocates an output is the only statement of its
// shape.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "kernels/runtime/host/shape.h"

namespace kernel_grid {

class Size;

// A formula over the sizes of a traced program. The tracing Caller owns it.
class Formula {
 public:
  enum class Step { kAdd, kSubtract, kMultiply, kDivide };

  // This formula is that of `left` or of `right`. `value` is the step's result for the call being traced.
  virtual Size apply(Step step, Size left, Size right, int64_t value) const = 0;
  virtual bool is_less(Size left, Size right) const = 0;

 protected:
  ~Formula() = default;
};

// It comes from TensorView::size, from an argument of this type, from a constant, or from arithmetic on those. A number
// known only at run time does not convert by itself, because one taken from TensorView::shape has lost its formula.
class Size {
 public:
  constexpr Size() = default;
  consteval Size(int64_t constant) : value_(constant) {}
  constexpr Size(int64_t value, const Formula* formula) : value_(value), formula_(formula) {}

  // For a number that depends on no tensor's shape, such as an int64_t argument or the size of a dtype.
  static constexpr Size fixed(int64_t value) { return {value, nullptr}; }

  constexpr int64_t value() const { return value_; }
  constexpr const Formula* formula() const { return formula_; }

  friend Size operator+(Size a, Size b) { return step(Formula::Step::kAdd, a, b, a.value_ + b.value_); }
  friend Size operator-(Size a, Size b) { return step(Formula::Step::kSubtract, a, b, a.value_ - b.value_); }
  friend Size operator*(Size a, Size b) { return step(Formula::Step::kMultiply, a, b, a.value_ * b.value_); }

  // These three need a size that is not negative and a positive divisor.
  friend Size operator/(Size a, Size b) { return step(Formula::Step::kDivide, a, b, a.value_ / b.value_); }
  Size ceil_div(Size divisor) const { return (*this + divisor - 1) / divisor; }
  Size round_up(Size multiple) const { return ceil_div(multiple) * multiple; }

  // A traced program is compiled again when the answer changes. So compare Sizes where the answer decides an output's
  // shape, and compare their values in checks and plans.
  friend bool operator<(Size a, Size b) {
    const Formula* formula = formula_of(a, b);
    return formula ? formula->is_less(a, b) : a.value_ < b.value_;
  }
  friend bool operator>(Size a, Size b) { return b < a; }

 private:
  static const Formula* formula_of(Size a, Size b) { return a.formula_ ? a.formula_ : b.formula_; }
  static Size step(Formula::Step step, Size a, Size b, int64_t value) {
    const Formula* formula = formula_of(a, b);
    return formula ? formula->apply(step, a, b, value) : fixed(value);
  }

  int64_t value_ = 0;
  const Formula* formula_ = nullptr;
};

// The shape of an output.
using Sizes = Dimensions<Size>;

inline Shape values_of(const Sizes& sizes) {
  Shape shape;
  for (const Size size : sizes) shape.push_back(size.value());
  return shape;
}

}  // namespace kernel_grid
