// These headers are the part of <torch/extension.h> that is needed here, and compile in far less time.
#include <ATen/core/Tensor.h>
#include <smooth.h>
#include <torch/csrc/utils/pybind.h>

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("twice", [](const at::Tensor& x) { return x.mul(2); });
  module.def("smooth", [](const at::Tensor& x) { launch_smooth(x.data_ptr<float>()); });
}
