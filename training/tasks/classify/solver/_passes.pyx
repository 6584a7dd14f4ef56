"""Python's handles on `c/solver.c`. Every pass releases the GIL."""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport calloc, free

import numpy as np


cdef extern from "solver.h" nogil:
    enum:
        C_LANES "LANES"
        MAX_STEP

    ctypedef struct Row:
        const uint16_t *codes
        int count

    ctypedef struct Dual:
        const float *prior
        const float *along
        const float *diagonal
        const float *ridge
        const float *targets
        int hinged
        float constant
        float *alphas
        float *roots
        float *totals

    int c_pack_row "pack_row"(const uint32_t *, const float *, int, uint16_t *)
    int c_unpack_row "unpack_row"(Row, uint32_t *, float *)
    size_t last_bin(Row)
    float dual_pass(const Dual *, const Row *, const int32_t *, int)
    void bin_moments(const Row *, int, double *)
    void row_moments(const Row *, int, const float *, const float *, float *)
    void trial_moments(const Row *, int, const float *, float *, float *)
    void row_scores(const Row *, int, const float *, const float *, float *, float *)


LANES = C_LANES


cdef float *floats(array, tuple shape) except NULL:
    if array.shape != shape or not array.flags.c_contiguous:
        raise ValueError(f"expected a contiguous array of shape {shape}")
    cdef float[::1] flat = array.reshape(-1)
    return &flat[0]


def pack_row(const uint32_t[::1] bins, const float[::1] values):
    cdef int count = bins.shape[0], j
    if not 0 < count == values.shape[0]:
        raise ValueError("a histogram is empty, or lacks values")
    for j in range(1, count):
        if bins[j] <= bins[j - 1]:
            raise ValueError("a histogram's bins must rise")
    cdef uint16_t[::1] codes = np.empty(count + bins[count - 1] // MAX_STEP, np.uint16)
    return np.array(codes[: c_pack_row(&bins[0], &values[0], count, &codes[0])])


def unpack_row(const uint16_t[::1] codes):
    bins, values = np.empty(codes.shape[0], np.uint32), np.empty(codes.shape[0], np.float32)
    cdef uint32_t[::1] into = bins
    count = c_unpack_row(Row(&codes[0], codes.shape[0]), &into[0], floats(values, values.shape))
    return bins[:count], values[:count]


cdef class Rows:
    cdef Row *rows
    cdef readonly int count, bins
    cdef object owners

    def __cinit__(self, histograms, int bins):
        cdef const uint16_t[::1] codes
        self.owners = [h.codes if hasattr(h, "codes") else pack_row(h.bins, h.values) for h in histograms]
        self.bins = bins
        self.rows = <Row *>calloc(len(self.owners), sizeof(Row))
        if not self.rows:
            raise MemoryError
        for codes in self.owners:
            if not (codes.shape[0] and last_bin(Row(&codes[0], codes.shape[0])) < <size_t>bins):
                raise ValueError("a histogram is empty or too long")
            self.rows[self.count] = Row(&codes[0], codes.shape[0])
            self.count += 1

    def __dealloc__(self):
        free(self.rows)

    def bin_moments(self):
        cdef double[:, ::1] moments = np.zeros((self.bins, 3))
        with nogil:
            bin_moments(self.rows, self.count, &moments[0, 0])
        return np.asarray(moments)

    def row_moments(self, first, second):
        cdef float[:, ::1] out = np.empty((self.count, 2), np.float32)
        cdef float *a = floats(first, (self.bins,))
        cdef float *b = floats(second, (self.bins,))
        with nogil:
            row_moments(self.rows, self.count, a, b, &out[0, 0])
        return np.asarray(out)

    def trial_moments(self, trials):
        cdef float[:, :, ::1] out = np.zeros((2, self.bins, LANES), np.float32)
        cdef float *weights = floats(trials, (self.bins, LANES))
        with nogil:
            trial_moments(self.rows, self.count, weights, &out[0, 0, 0], &out[1, 0, 0])
        return np.asarray(out)

    def scores(self, weights, roots):
        cdef float[:, :, ::1] out = np.empty((2, self.count, LANES), np.float32)
        cdef float *w = floats(weights, (self.bins, LANES))
        cdef float *a = floats(roots, (self.bins, LANES))
        with nogil:
            row_scores(self.rows, self.count, w, a, &out[0, 0, 0], &out[1, 0, 0])
        return np.asarray(out)

    def dual_pass(self, kernel, state, const int32_t[::1] order):
        cdef float violation
        row, lanes = (self.count,), (self.count, LANES)
        cdef Dual dual = Dual(
            floats(kernel.prior, (self.bins,)), floats(kernel.along, row), floats(kernel.diagonal, row),
            floats(kernel.ridge, row), floats(state.targets, lanes), state.hinged,
            kernel.constant, floats(state.alphas, lanes), floats(state.roots, (self.bins, LANES)),
            floats(state.totals, (2, LANES)),
        )
        with nogil:
            violation = dual_pass(&dual, self.rows, &order[0], order.shape[0])
        return violation
