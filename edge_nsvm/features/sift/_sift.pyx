# distutils: extra_compile_args = -O3
"""Python's handles on the C in `c/`. They check every shape and index that the C relies on."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

import numpy as np


cdef extern from "sift.h" nogil:
    enum:
        BATCH, MAX_PARTS, MAX_WORDS, PART, PATCH, SCRATCH_PER_COLUMN, STEP, WORD_BITS

    ctypedef struct Codebook:
        const uint8_t *centres
        const int32_t *offsets
        int parts

    ctypedef struct CIndex "Index":
        Codebook guides, words
        const uint16_t *guide_list
        const uint16_t *shortlists
        int guide_count, listed

    ctypedef struct Level:
        const uint8_t *pixels
        int height, width, least_norm
        uint8_t *descriptors
        ptrdiff_t stride
        uint16_t *scratch

    ctypedef struct SiftKernels:
        void (*mix)(uint8_t *, int, const int32_t (*)[4]) noexcept nogil
        int (*describe)(const Level *) noexcept nogil

    const SiftKernels *sift_kernels(const char *)
    void find_words(const SiftKernels *, const CIndex *, const uint8_t *, ptrdiff_t, int, int32_t *, uint16_t *)


cdef enum:
    MAX_SIDE = 8192


cdef const SiftKernels *kernels_of(workers) except NULL:
    cdef const SiftKernels *kernels = sift_kernels(workers.kernels.encode())
    if not kernels:
        raise ValueError(f"there are no {workers.kernels} kernels for SIFT")
    return kernels


cdef class Describer:
    cdef const SiftKernels *kernels
    cdef uint16_t[::1] scratch
    cdef int least_norm

    def __cinit__(self, workers, int widest, int least_norm):
        if not PATCH <= widest <= MAX_SIDE:
            raise ValueError("too narrow or too wide")
        self.kernels, self.least_norm = kernels_of(workers), least_norm
        self.scratch = np.zeros(SCRATCH_PER_COLUMN * widest, np.uint16)

    def mix(self, uint8_t[:, :, ::1] planes, const int32_t[:, ::1] matrix):
        if not (planes.shape[0] == matrix.shape[0] == 3 and matrix.shape[1] == 4
                and planes.shape[1] <= MAX_SIDE and planes.shape[2] <= MAX_SIDE):
            raise ValueError("not three planes and a matrix")
        with nogil:
            self.kernels.mix(&planes[0, 0, 0], planes.shape[1] * planes.shape[2], <const int32_t (*)[4]>&matrix[0, 0])

    def describe(self, const uint8_t[:, ::1] pixels, uint8_t[:, :, ::1] descriptors, int part):
        cdef Py_ssize_t height = pixels.shape[0], width = pixels.shape[1]
        cdef int strongest
        if not (PATCH <= height <= MAX_SIDE and PATCH <= width <= self.scratch.shape[0] // SCRATCH_PER_COLUMN
                and descriptors.shape[0] == (height - PATCH) // STEP + 1
                and descriptors.shape[1] == (width - PATCH) // STEP + 1
                and 0 <= part < descriptors.shape[2] // PART):
            raise ValueError("the descriptors do not fit the pixels")
        cdef Level level = Level(&pixels[0, 0], height, width, self.least_norm,
                                 &descriptors[0, 0, part * PART], descriptors.shape[2], &self.scratch[0])
        with nogil:
            strongest = self.kernels.describe(&level)
        return strongest


cdef class Index:
    cdef const SiftKernels *kernels
    cdef CIndex state
    cdef list owners

    def __cinit__(self, workers, words, guides=None, shortlists=None):
        self.kernels, self.owners = kernels_of(workers), []
        first = words if guides is None else guides
        self.state.guides = self.codebook(first)
        self.state.guide_list = self.indices(np.arange(len(first)), len(first))
        self.state.guide_count = len(first)
        if guides is not None:
            if shortlists.ndim != 2 or len(shortlists) != len(guides) or guides.shape[1] != words.shape[1]:
                raise ValueError("the guides do not fit the words and shortlists")
            self.state.words = self.codebook(words)
            self.state.shortlists = self.indices(shortlists, len(words))
            self.state.listed = shortlists.shape[1]

    cdef Codebook codebook(self, const uint8_t[:, :] centres) except *:
        cdef Py_ssize_t count = centres.shape[0], length = centres.shape[1]
        if not (0 < count <= MAX_WORDS and 0 < length <= MAX_PARTS * PART and length % PART == 0):
            raise ValueError("not centres")
        cdef const uint8_t[:, ::1] kept = np.ascontiguousarray(centres)
        squares = np.einsum("ij,ij->i", kept, kept, dtype=np.int32)
        cdef int32_t[::1] offsets = MAX_WORDS - 1 - np.arange(count, dtype=np.int32) - (squares << WORD_BITS)
        self.owners += [kept, offsets]
        return Codebook(&kept[0, 0], &offsets[0], length // PART)

    cdef const uint16_t *indices(self, lists, int count) except NULL:
        cdef const uint16_t[::1] kept = np.array(lists, np.uint16).ravel()
        if not 0 < lists.shape[lists.ndim - 1] <= MAX_WORDS or lists.shape[lists.ndim - 1] % BATCH or np.max(kept) >= count:
            raise ValueError("a list is not whole batches of centres")
        self.owners.append(kept)
        return &kept[0]

    def find(self, const uint8_t[:, ::1] descriptors, uint16_t[::1] words, int32_t[::1] scratch):
        cdef Py_ssize_t count = descriptors.shape[0]
        if not (count == words.shape[0] == scratch.shape[0] < 1 << 30
                and descriptors.shape[1] >= self.state.guides.parts * PART):
            raise ValueError("the descriptors do not fit the index")
        with nogil:
            find_words(self.kernels, &self.state, &descriptors[0, 0], descriptors.shape[1], count, &scratch[0], &words[0])


def sum_by_word(const uint8_t[:, ::1] descriptors, const uint16_t[::1] words, int count):
    cdef Py_ssize_t i, j, length = descriptors.shape[1]
    if not (words.shape[0] == descriptors.shape[0] < 1 << 24 and np.max(words) < count):
        raise ValueError("the words do not fit the descriptors")
    cdef uint32_t[:, ::1] sums = np.zeros((count, length), np.uint32)
    cdef uint32_t *total
    cdef const uint8_t *descriptor
    with nogil:
        for i in range(words.shape[0]):
            total, descriptor = &sums[words[i], 0], &descriptors[i, 0]
            for j in range(length):
                total[j] += descriptor[j]
    return np.asarray(sums)
