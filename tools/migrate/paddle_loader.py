"""Loads the Paddle operators in the library beside this file, and offers each as a function."""

import ctypes
import importlib.util
from pathlib import Path

from paddle.utils.cpp_extension import extension_utils, load_op_meta_info_and_register_op

_library = str(Path(__file__).with_name(Path(__file__).stem + "_pd_.so"))

# Paddle writes the function of an operator from its declaration, as it does in its own build.
for _operator in load_op_meta_info_and_register_op(_library):
    exec(extension_utils._custom_api_content(_operator), globals())

# The library may also be a pybind11 module.
if hasattr(ctypes.CDLL(_library), "PyInit_" + Path(__file__).stem):
    _spec = importlib.util.spec_from_file_location(__name__, _library)
    assert _spec and _spec.loader
    _module = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(_module)
    globals().update({name: value for name, value in vars(_module).items() if not name.startswith("__")})
