# distutils: language = c++
# distutils: extra_compile_args = -O0
# distutils: include_dirs = external/include

from .system cimport name

cdef extern from "answer.h":
    int answer()


def main():
    print(name(), answer())
