// gguf_ops._native. Errors name the arguments as the public functions do.
#include "kernels/gguf/operators.h"
#include "kernels/gguf/qtype.h"
#include "kernels/runtime/host/gpus.h"
#include "python/runtime/module.h"

using namespace kernel_grid;
using namespace kernel_grid::gguf;
using namespace kernel_grid::python;

namespace {

// [(id, name, elements in a block, bytes in a block)]
Object list_qtypes() {
  Object list = Object::steal(PyList_New(0));
  for (const QType& qtype : all_qtypes()) {
    const Object fields =
        Object::steal(Py_BuildValue("isii", qtype.id, qtype.name, qtype.block_elements, qtype.block_bytes));
    if (PyList_Append(list.get(), fields.get()) != 0) throw PythonError();
  }
  return list;
}

// `device` is a CUDA ordinal, or -1 for the CPU.
Object packed_token_limit(PyObject* device, PyObject* qtype, PyObject* element_bytes, PyObject* outputs) {
  const int ordinal = to_int(device, "device");
  return make_int(most_packed_tokens(ordinal == kCpu ? nullptr : &get_device(ordinal), to_int(qtype, "qtype"),
                                     to_int(element_bytes, "element_bytes"), to_int(outputs, "outputs")));
}

}  // namespace

// clang-format off
KERNEL_GRID_MODULE(_native,
    bind<dequantize, "dequantize(data, qtype, dtype, out) -> values">(),
    bind<embed, "embed(ids, data, qtype, dtype) -> rows">(),
    bind<linear, "linear(x, data, qtype, bias) -> y">(),
    bind<linear_experts, "linear_experts(x, data, qtype, ids) -> y">(),
    bind<quantize, "quantize(x, qtype) -> data">(),
    bind<rmsnorm, "rmsnorm(x, weight, eps) -> y">(),
    bind<rope_in_place, "rope_(x, rotary_dim, start_pos, freq_base, interleaved, positions, inv_freq)">(),
    bind_function<list_qtypes>("qtypes"),
    bind_function<packed_token_limit>("most_packed_tokens"))
// clang-format on
