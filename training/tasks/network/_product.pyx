"""Python's handle on `c/product.c`. It releases the GIL."""

from libc.stdint cimport int32_t

import numpy as np


cdef extern from "product.h" nogil:
    void c_gathered_product "gathered_product"(
        const float *, const int32_t *, size_t, const int32_t *, size_t, const float *, float *
    )


def gathered_product(const float[::1] values, rows, columns, const float[:, ::1] matrix):
    cdef const int32_t[::1] starts = rows, offsets = columns
    if matrix.shape[0] != offsets.shape[0] or matrix.shape[1] != 16:
        raise ValueError("the matrix must have 16 values for each column")
    if min(rows.min(), columns.min()) < 0 or int(rows.max()) + int(columns.max()) >= len(values):
        raise ValueError("a window lies outside the values")
    result = np.empty((starts.shape[0], 16), np.float32)
    cdef float[:, ::1] out = result
    with nogil:
        c_gathered_product(
            &values[0], &starts[0], starts.shape[0], &offsets[0], offsets.shape[0],
            &matrix[0, 0], &out[0, 0],
        )
    return result
