NAME = "linux"


cdef int doubled(int value):
    return 2 * value


def twice(int value):
    return doubled(value)
