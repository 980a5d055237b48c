# distutils: extra_compile_args = -O0

cdef str name():
    return "linux"
