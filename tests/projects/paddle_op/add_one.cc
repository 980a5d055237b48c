#include <paddle/extension.h>

std::vector<paddle::Tensor> add_one(const paddle::Tensor& x) {
  auto out = paddle::empty_like(x);
  for (int64_t i = 0; i < x.numel(); ++i) out.data<float>()[i] = x.data<float>()[i] + 1;
  return {out};
}

PD_BUILD_OP(add_one).Inputs({"X"}).Outputs({"Out"}).SetKernelFn(PD_KERNEL(add_one));
