// A borrowed callable. Unlike std::function it never allocates, which counts in a call of a few microseconds.
#pragma once

#include <concepts>

namespace kernel_grid {

template <class Signature>
class FunctionRef;

template <class Result, class... Parameters>
class FunctionRef<Result(Parameters...)> {
 public:
  template <std::invocable<Parameters...> Function>
  FunctionRef(const Function& function)
      : function_(&function), call_([](const void* stored, Parameters... parameters) -> Result {
          return (*static_cast<const Function*>(stored))(parameters...);
        }) {}

  Result operator()(Parameters... parameters) const { return call_(function_, parameters...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Parameters...);
};

}  // namespace kernel_grid
