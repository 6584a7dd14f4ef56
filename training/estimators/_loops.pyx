# distutils: extra_compile_args = -O3
"""The compiled loops. Callers pass canonical CSR rows and arrays of matching shapes."""

from libc.stdint cimport int32_t, int64_t

import numpy as np


cdef extern from "loops.h" nogil:
    struct c_rows "rows":
        const int32_t *starts
        const int32_t *columns
        const float *values
        int32_t count, dimensions

    struct c_descent "descent":
        int term
        float gamma, rate, regularisation, margin

    enum:
        C_LANES "LANES"
        TERM_INTERSECTION, TERM_CHI2, TERM_PRODUCT, TERM_JENSEN_SHANNON

    void c_add_sums "add_sums"(int, const c_rows *, const float *, float *)
    void c_add_slopes "add_slopes"(int, const c_rows *, const float *, const float *, float *)
    int32_t c_descend_epoch "descend_epoch"(
        const c_descent *, const c_rows *, const int32_t *, const float *, float *, float *)
    float c_dual_epoch "dual_epoch"(
        const c_rows *, const int32_t *, const float *, const float *, float, float *, float *,
        float *)
    void c_sum_tables "sum_tables"(
        const float *, size_t, size_t, const float *, const float *, int32_t, int, float *)


LANES = C_LANES
INTERSECTION, CHI2, PRODUCT, JENSEN_SHANNON = (
    TERM_INTERSECTION, TERM_CHI2, TERM_PRODUCT, TERM_JENSEN_SHANNON)


cdef c_rows view(rows, Py_ssize_t count, Py_ssize_t dimensions) except *:
    """Point at the arrays of `rows`, which keeps them alive."""
    cdef const int32_t[::1] starts = rows.indptr, columns = rows.indices
    cdef const float[::1] values = rows.data
    if count > rows.shape[0] or dimensions != rows.shape[1]:
        raise ValueError(f"expected {count} rows of {dimensions} values, not {rows.shape}")
    return c_rows(&starts[0], &columns[0], &values[0], count, dimensions)


def add_sums(int term, rows, const float[:, ::1] weights, float[:, ::1] sums):
    cdef c_rows x = view(rows, sums.shape[0], weights.shape[0])
    with nogil:
        c_add_sums(term, &x, &weights[0, 0], &sums[0, 0])


def add_slopes(
    int term, rows, const float[:, ::1] weights, const float[:, ::1] factors, float[:, ::1] slopes
):
    cdef c_rows x = view(rows, factors.shape[0], weights.shape[0])
    with nogil:
        c_add_slopes(term, &x, &weights[0, 0], &factors[0, 0], &slopes[0, 0])


def descend_epoch(
    int term, float gamma, float rate, float regularisation, float margin, rows,
    const int32_t[::1] order, const float[:, ::1] signs, float[:, ::1] weights,
    float[:, ::1] biases,
):
    cdef c_rows x = view(rows, signs.shape[0], weights.shape[0])
    cdef c_descent descent = c_descent(term, gamma, rate, regularisation, margin)
    cdef int32_t violations
    with nogil:
        violations = c_descend_epoch(
            &descent, &x, &order[0], &signs[0, 0], &weights[0, 0], &biases[0, 0])
    return violations


def dual_epoch(
    rows, const int32_t[::1] order, const float[:, ::1] signs, const float[::1] squares,
    float cost, float[:, ::1] alphas, float[:, ::1] weights, float[:, ::1] biases,
):
    cdef c_rows x = view(rows, signs.shape[0], weights.shape[0])
    cdef float worst
    with nogil:
        worst = c_dual_epoch(
            &x, &order[0], &signs[0, 0], &squares[0], cost, &alphas[0, 0], &weights[0, 0],
            &biases[0, 0])
    return worst


def sum_tables(
    const float[:, ::1] rows, const float[::1] scales, const float[:, :, ::1] tables
):
    if not rows.shape[1] == scales.shape[0] == tables.shape[0]:
        raise ValueError(f"expected rows of {tables.shape[0]} values, not {rows.shape[1]}")
    result = np.zeros(rows.shape[0], np.float32)
    cdef float[::1] sums = result
    with nogil:
        c_sum_tables(
            &rows[0, 0], rows.shape[0], rows.shape[1], &scales[0], &tables[0, 0, 0],
            tables.shape[1], tables.shape[2] == 2, &sums[0])
    return result


def sum_searches(
    const float[:, ::1] rows, const int64_t[::1] starts, const float[::1] values,
    const float[:, :, ::1] lines,
):
    """Dimension d's sorted values start at starts[d], and its lines, one more, at starts[d] + d."""
    if rows.shape[1] != starts.shape[0] - 1:
        raise ValueError(f"expected rows of {starts.shape[0] - 1} values, not {rows.shape[1]}")
    result = np.zeros((rows.shape[0], lines.shape[1]))
    cdef double[:, ::1] sums = result
    cdef Py_ssize_t i, d, c, at, length, half, first, tile = 1024
    cdef float x
    with nogil:
        first = 0
        while first < rows.shape[0]:  # A tile of rows searches one dimension while it is cached.
            for d in range(rows.shape[1]):
                if starts[d] == starts[d + 1]:
                    continue
                for i in range(first, min(first + tile, rows.shape[0])):
                    x = rows[i, d]
                    if x == 0:
                        continue
                    at, length = starts[d], starts[d + 1] - starts[d]
                    while length > 1:  # Branch-free: the comparisons cannot be predicted.
                        half = length >> 1
                        at = at + half if values[at + half] <= x else at
                        length -= half
                    at += d + (values[at] <= x)
                    for c in range(lines.shape[1]):
                        sums[i, c] += lines[at, c, 0] + lines[at, c, 1] * x
            first += tile
    return result


cdef inline double smooth_step(double t, int degree) noexcept nogil:
    """The sum of the uniform B-splines that start at 0 or later: 0 at t = 0, 1 at t = degree."""
    if t <= 0 or t >= degree:
        return t > 0
    if degree == 1:
        return t
    if degree == 2:
        return t * t / 2 if t < 1 else 1 - (2 - t) * (2 - t) / 2
    if t > 2:
        return 1 - (3 - t) * (3 - t) * (3 - t) / 6
    return (t * t * t - (3 * (t - 1) * (t - 1) * (t - 1) if t > 1 else 0)) / 6


def embed_splines(
    const int32_t[::1] columns, const float[::1] positions, const float[::1] gains, int bins,
    int degree, int32_t[::1] new_columns, float[::1] new_values,
):
    """Each value writes its first ⌈position⌉ + degree − 1 steps, less their heights at 0."""
    cdef Py_ssize_t at, out = 0
    cdef int j, whole, width = bins + degree - 1
    cdef double start
    with nogil:
        for at in range(columns.shape[0]):
            whole = <int>positions[at]
            for j in range(whole + (whole < positions[at]) + degree - 1):
                start = j + 1 - degree
                new_columns[out] = columns[at] * width + j
                new_values[out] = gains[columns[at]] * (
                    smooth_step(positions[at] - start, degree) - smooth_step(-start, degree))
                out += 1
