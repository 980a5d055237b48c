cdef str name()
