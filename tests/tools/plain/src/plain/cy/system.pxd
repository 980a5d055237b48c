cdef int doubled(int value)
