// What tests, the sweep and `python -m deep_select` use to look inside. _native.pyi has the Python types.
#pragma once

#include "python/runtime/object.h"

namespace kernel_grid::diagnostics {

// A GPU goes to and from Python as the tuple `_variants.Device`. Each of this machine's comes with a description.
python::Object gpus();

python::Object variants(PyObject* gpu);
python::Object force_variant(PyObject* name);

// The variant and the bytes of workspace for a call on packed, aligned rows.
python::Object plan(PyObject* gpu, PyObject* value_type, PyObject* rows, PyObject* width, PyObject* k, PyObject* order,
                    PyObject* ragged, PyObject* values);

// The CPU path on a plain list, so that it can be checked with no framework installed.
python::Object select_from_list(PyObject* row, PyObject* k);

}  // namespace kernel_grid::diagnostics
