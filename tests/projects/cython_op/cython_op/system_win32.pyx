cdef str name():
    return "windows"
