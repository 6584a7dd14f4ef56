"""Python's handles on the C in `c/`. They check every shape and index that the C relies on."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, uint8_t, uint16_t

import numpy as np


cdef extern from "sift.h" nogil:
    enum:
        BATCH, MAX_PARTS, MAX_WORDS, PART, PATCH, SCRATCH_PER_COLUMN, STEP, WORD_BITS

    ctypedef struct Codebook:
        const uint8_t *centres
        const int32_t *offsets
        const uint16_t *lists
        int length, listed

    void mix_planes(uint8_t *, int, const int32_t (*)[4])
    int describe_plane(const uint8_t *, int, int, int, uint8_t *, ptrdiff_t, uint16_t *)
    void find_words(const Codebook *, const Codebook *, const uint8_t *, ptrdiff_t, int, int32_t *, uint16_t *)


cdef enum:
    MAX_SIDE = 8192


def mix(uint8_t[:, :, ::1] planes, const int32_t[:, ::1] matrix):
    if not (planes.shape[0] == matrix.shape[0] == 3 and matrix.shape[1] == 4
            and planes.shape[1] <= MAX_SIDE and planes.shape[2] <= MAX_SIDE):
        raise ValueError("not three planes and a matrix")
    with nogil:
        mix_planes(&planes[0, 0, 0], planes.shape[1] * planes.shape[2], <const int32_t (*)[4]>&matrix[0, 0])


cdef class Describer:
    cdef uint16_t[::1] scratch
    cdef int least_norm

    def __cinit__(self, int widest, int least_norm):
        if not PATCH <= widest <= MAX_SIDE:
            raise ValueError("too narrow or too wide")
        self.scratch, self.least_norm = np.zeros(SCRATCH_PER_COLUMN * widest, np.uint16), least_norm

    def describe(self, const uint8_t[:, ::1] pixels, uint8_t[:, :, ::1] descriptors, int part):
        cdef Py_ssize_t height = pixels.shape[0], width = pixels.shape[1]
        cdef int strongest
        if not (PATCH <= height <= MAX_SIDE and PATCH <= width <= self.scratch.shape[0] // SCRATCH_PER_COLUMN
                and descriptors.shape[0] == (height - PATCH) // STEP + 1
                and descriptors.shape[1] == (width - PATCH) // STEP + 1
                and 0 <= part < descriptors.shape[2] // PART):
            raise ValueError("the descriptors do not fit the pixels")
        with nogil:
            strongest = describe_plane(&pixels[0, 0], height, width, self.least_norm,
                                       &descriptors[0, 0, part * PART], descriptors.shape[2], &self.scratch[0])
        return strongest


cdef class Index:
    cdef Codebook guides, words
    cdef list owners

    def __cinit__(self, words, guides=None, shortlists=None):
        self.owners = []
        first = words if guides is None else guides
        self.guides = self.codebook(first, np.arange(len(first))[None])
        if guides is not None:
            if len(shortlists) != len(guides) or guides.shape[1] != words.shape[1]:
                raise ValueError("the guides do not fit the words and shortlists")
            self.words = self.codebook(words, shortlists)

    cdef Codebook codebook(self, centres, lists) except *:
        cdef const uint8_t[:, ::1] kept = np.ascontiguousarray(centres)
        cdef const uint16_t[:, ::1] rows = np.array(lists, np.uint16, order="C")
        cdef Py_ssize_t count = kept.shape[0], length = kept.shape[1]
        if not (0 < count <= MAX_WORDS and 0 < length <= MAX_PARTS * PART and length % PART == 0):
            raise ValueError("not centres")
        if not 0 < rows.shape[1] <= MAX_WORDS or rows.shape[1] % BATCH or np.max(rows) >= count:
            raise ValueError("a list is not whole batches of centres")
        squares = np.einsum("ij,ij->i", kept, kept, dtype=np.int32)
        cdef int32_t[::1] offsets = MAX_WORDS - 1 - np.arange(count, dtype=np.int32) - (squares << WORD_BITS)
        self.owners += [kept, offsets, rows]
        return Codebook(&kept[0, 0], &offsets[0], &rows[0, 0], length, rows.shape[1])

    def find(self, const uint8_t[:, ::1] descriptors, uint16_t[::1] words, int32_t[::1] scratch):
        cdef Py_ssize_t count = descriptors.shape[0]
        if not (count == words.shape[0] == scratch.shape[0] < 1 << 30 and descriptors.shape[1] >= self.guides.length):
            raise ValueError("the descriptors do not fit the index")
        with nogil:
            find_words(&self.guides, &self.words, &descriptors[0, 0], descriptors.shape[1], count, &scratch[0], &words[0])
