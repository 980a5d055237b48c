from paddle.utils.cpp_extension import CppExtension, setup

# Without the Python bindings, Paddle's headers compile in far less time.
extension = CppExtension(sources=["add_one.cc"], extra_compile_args=["-O0", "-DPADDLE_NO_PYTHON"])

setup(name="paddle_op", version="0.1", ext_modules=extension)
