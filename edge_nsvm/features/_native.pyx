"""Python's handles on the C in `c/`. Callers check settings; these classes check shapes."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int8_t, int32_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

import numpy as np


cdef extern from "front.h" nogil:
    enum:
        DIRECTIONS, MAX_BLOCKS, MAX_DEPTH, MAX_LEVELS, MAX_SIDE, NODE_BYTES, SCORE_LANES, SCORE_PARTS

    ctypedef enum Term:
        pass

    ctypedef struct Kernels:
        const char *name
        void (*descend)(const uint8_t *, ptrdiff_t, const int32_t *, int, const int8_t *, uint8_t *) noexcept nogil

    const Kernels *kernels_available(int)

    ctypedef struct Pool

    Pool *pool_create(int)
    void pool_destroy(Pool *)
    void pool_stay_awake(Pool *, int)

    ctypedef struct Picture:
        const uint8_t *data
        int width, height, channels
        ptrdiff_t row_stride, pixel_stride, channel_stride

    ctypedef struct Plane:
        uint8_t *data
        int width, height
        ptrdiff_t stride

    ctypedef struct Resize:
        pass

    void *allocate(size_t)
    int plane_prepare(Plane *, int, int)
    int plane_strips(const Plane *)
    int resize_prepare(Resize *, int, int, const Plane *)
    void resize_free(Resize *)
    size_t resize_scratch_bytes(int, int)
    void resize_strip(const Kernels *, const Resize *, const Picture *, const Plane *, int, uint8_t *)

    ctypedef struct WordMap:
        const uint16_t *words
        int rows, columns
        ptrdiff_t stride

    ctypedef struct Block:
        int first_map, maps, shift, words, rows, columns
        float weight

    ctypedef struct CHistogram "Histogram":
        int block_count, count
        int *starts
        uint32_t *bins
        float *values

    int histogram_create(CHistogram *, const Block *, int)
    void histogram_free(CHistogram *)
    void histogram_count(CHistogram *, Pool *, const WordMap *)

    ctypedef struct CScorer "Scorer":
        const Kernels *kernels
        Term term
        int classes
        const uint16_t *weights
        const float *scales
        float *sums

    void histogram_score(const CHistogram *, Pool *, const CScorer *)

    ctypedef struct Size:
        int rows, columns

    ctypedef struct Level:
        Size size
        int top

    ctypedef struct CFront "Front":
        const Kernels *kernels
        Pool *pool
        const int8_t *tree
        int depth, floor, level_count, grain_step, cast_limit, planar, pitch, map_count
        Picture *sources
        Level *levels
        uint8_t *cells
        WordMap *maps

    int front_prepare(CFront *, const Size *)
    void front_free(CFront *)
    void front_pyramid(CFront *)
    void front_cells(CFront *)
    void front_words(CFront *)
    int front_detail(const CFront *)


cdef extern from "novelty.h" nogil:
    enum:
        NOVELTY_AXES

    ctypedef struct CNovelty "Novelty":
        int slot_count, prototype_count
        const uint16_t *slots
        const float *gains
        const float *centre
        const float *axes
        const float *shrink
        const float *points
        const float *residuals
        const float *reaches
        const float *strangeness
        float *scratch

    float novelty_of(const CNovelty *, const CHistogram *)


cdef enum:
    MAX_MAPS = 32


def kernel_names():
    return tuple(kernels_available(i).name.decode() for i in range(4) if kernels_available(i))


cdef int describe(pixels, Picture *picture) except -1:
    """The picture is valid for as long as the caller holds the array."""
    cdef Py_buffer view
    PyObject_GetBuffer(pixels, &view, PyBUF_RECORDS_RO)
    try:
        if not (view.itemsize == 1 and (view.ndim == 2 or view.ndim == 3 and view.shape[2] == 3)
                and 0 < view.shape[0] <= MAX_SIDE and 0 < view.shape[1] <= MAX_SIDE):
            raise ValueError("not a picture")
        picture.data = <const uint8_t *>view.buf
        picture.height, picture.width = view.shape[0], view.shape[1]
        picture.row_stride, picture.pixel_stride = view.strides[0], view.strides[1]
        picture.channels = 3 if view.ndim == 3 else 1
        picture.channel_stride = view.strides[2] if view.ndim == 3 else 1
    finally:
        PyBuffer_Release(&view)
    return 0


cdef class Workers:
    cdef Pool *pool
    cdef const Kernels *set
    cdef readonly str kernels
    cdef readonly int threads

    def __cinit__(self, str kernels, int threads):
        self.set = kernels_available(kernel_names().index(kernels))
        self.kernels, self.threads = kernels, threads
        self.pool = pool_create(threads)
        if not self.pool:
            raise OSError(f"cannot start {threads} threads")

    def __dealloc__(self):
        pool_destroy(self.pool)

    def __enter__(self):
        pool_stay_awake(self.pool, 1)

    def __exit__(self, *exception):
        pool_stay_awake(self.pool, 0)

    def choose_children(self, const uint8_t[:, ::1] descriptors, const int8_t[:, :, ::1] node):
        cdef int i, count = descriptors.shape[0], padded = (count + 3) & ~3
        if not (0 < count < 1 << 24 and descriptors.shape[1] == 128
                and node.shape[0] * node.shape[1] * node.shape[2] == NODE_BYTES):
            raise ValueError("not descriptors and a node")
        cdef int32_t[::1] offsets = np.zeros(padded, np.int32)
        cdef uint8_t[::1] children = np.empty(padded, np.uint8)
        with nogil:
            for i in range(count):
                offsets[i] = 128 * i
            self.set.descend(&descriptors[0, 0], 32, &offsets[0], padded, &node[0, 0, 0], &children[0])
        return np.asarray(children)[:count]


cdef class Resizer:
    cdef Workers workers
    cdef Resize state
    cdef Plane plane
    cdef uint8_t *scratch
    cdef size_t scratch_bytes

    def __cinit__(self, Workers workers not None):
        self.workers = workers

    def __dealloc__(self):
        resize_free(&self.state)
        free(self.plane.data)
        free(self.scratch)

    def resize(self, source, uint8_t[:, ::1] target):
        cdef Picture picture
        cdef int i, height = target.shape[0], width = target.shape[1]
        describe(source, &picture)
        if picture.channels != 1 or not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
            raise ValueError("not a plane")
        if not self.scratch or resize_scratch_bytes(picture.width, width) > self.scratch_bytes:
            free(self.scratch)
            self.scratch_bytes = resize_scratch_bytes(picture.width, width)
            self.scratch = <uint8_t *>allocate(self.scratch_bytes)
        if not (self.scratch and plane_prepare(&self.plane, width, height)
                and resize_prepare(&self.state, picture.width, picture.height, &self.plane)):
            raise MemoryError
        with nogil:
            for i in range(plane_strips(&self.plane)):
                resize_strip(self.workers.set, &self.state, &picture, &self.plane, i, self.scratch)
            for i in range(height):
                memcpy(&target[i, 0], self.plane.data + i * self.plane.stride, width)


cdef class WordMaps:
    cdef WordMap maps[MAX_MAPS]
    cdef int count
    cdef object owners

    @staticmethod
    def over(arrays):
        cdef WordMaps self = WordMaps()
        cdef const uint16_t[:, ::1] words
        self.owners = tuple(arrays)
        if len(self.owners) > MAX_MAPS or not all([array.size for array in self.owners]):
            raise ValueError("too many maps, or an empty one")
        for words in self.owners:
            self.maps[self.count] = WordMap(&words[0, 0], words.shape[0], words.shape[1], words.shape[1])
            self.count += 1
        return self

    def copies(self):
        cdef uint16_t[:, ::1] copy
        cdef int i, y
        arrays = [np.empty((self.maps[i].rows, self.maps[i].columns), np.uint16) for i in range(self.count)]
        for i in range(self.count):
            copy = arrays[i]
            for y in range(copy.shape[0]):
                memcpy(&copy[y, 0], self.maps[i].words + y * self.maps[i].stride, 2 * copy.shape[1])
        return arrays


cdef class Front(WordMaps):
    cdef CFront state
    cdef Size sizes[MAX_LEVELS]
    cdef Workers workers
    cdef void *tree

    def __cinit__(
        self, Workers workers not None, const int8_t[::1] tree, int depth, int floor, int grain_step, int cast_limit=0
    ):
        if not (2 <= depth <= MAX_DEPTH and tree.shape[0] == ((1 << 4 * depth) - 1) // 15 * NODE_BYTES):
            raise ValueError("the tree does not have this depth")
        self.tree = allocate(tree.shape[0])
        if not self.tree:
            raise MemoryError
        self.workers = workers
        self.state.kernels, self.state.pool = workers.set, workers.pool
        self.state.tree = <const int8_t *>memcpy(self.tree, &tree[0], tree.shape[0])
        self.state.depth, self.state.floor, self.state.grain_step = depth, floor, grain_step
        self.state.cast_limit = cast_limit

    def __dealloc__(self):
        front_free(&self.state)
        free(self.tree)

    def set_levels(self, sizes):
        if not 1 <= len(sizes) <= MAX_LEVELS or self.state.level_count not in (0, len(sizes)):
            raise ValueError("wrong number of levels")
        for i, (rows, columns) in enumerate(sizes):
            if not (4 <= rows <= 2048 and 4 <= columns <= 2048):
                raise ValueError("a level is too small or too large")
            self.sizes[i] = Size(rows, columns)
        self.state.level_count = len(sizes)

    def pyramid(self, pixels, u=None, v=None):
        self.count = 0
        describe(pixels, &self.state.sources[0])
        self.state.planar = u is not None
        if self.state.planar:
            describe(u, &self.state.sources[1])
            describe(v, &self.state.sources[2])
            if self.state.sources[0].channels + self.state.sources[1].channels + self.state.sources[2].channels > 3:
                raise ValueError("not planes")
        if not self.state.level_count:
            raise ValueError("no levels")
        if not front_prepare(&self.state, self.sizes):
            raise MemoryError
        with nogil:
            front_pyramid(&self.state)
        self.count = self.state.map_count
        memcpy(self.maps, self.state.maps, self.count * sizeof(WordMap))

    def cells(self):
        if self.count:
            with nogil:
                front_cells(&self.state)

    def words(self):
        if self.count:
            with nogil:
                front_words(&self.state)

    def detail(self):
        return front_detail(&self.state) if self.count else 0

    def cell_maps(self):
        cdef Level *level
        maps = []
        for i in range(self.state.level_count if self.count else 0):
            level = &self.state.levels[<int>i]
            grid = np.asarray(<uint8_t[:level.size.rows, :self.state.pitch, :DIRECTIONS]>(
                self.state.cells + level.top * self.state.pitch * DIRECTIONS))
            maps.append(grid[:, :level.size.columns].copy())
        return maps


cdef class Histogram:
    cdef CHistogram state
    cdef Workers workers
    cdef int maps_needed

    def __cinit__(self, Workers workers not None, blocks):
        cdef Block table[MAX_BLOCKS]
        if not 1 <= len(blocks) <= MAX_BLOCKS:
            raise ValueError("wrong number of blocks")
        for i, (first_map, maps, shift, words, rows, columns, weight) in enumerate(blocks):
            table[i] = Block(first_map, maps, shift, words, rows, columns, weight)
            self.maps_needed = max(self.maps_needed, first_map + maps)
        self.workers = workers
        if not histogram_create(&self.state, table, len(blocks)):
            raise MemoryError

    def __dealloc__(self):
        histogram_free(&self.state)

    def count(self, WordMaps maps not None):
        if maps.count < self.maps_needed:
            raise ValueError("too few maps")
        with nogil:
            histogram_count(&self.state, self.workers.pool, maps.maps)

    def load(self, const uint32_t[::1] bins, const float[::1] values):
        cdef uint32_t size = self.state.starts[self.state.block_count]
        if not (0 < bins.shape[0] == values.shape[0] <= size and np.max(bins) < size):
            raise ValueError("the histogram does not fit")
        self.state.count = bins.shape[0]
        memcpy(self.state.bins, &bins[0], 4 * self.state.count)
        memcpy(self.state.values, &values[0], 4 * self.state.count)

    def bins(self):
        return np.array(<uint32_t[:self.state.count]>self.state.bins)

    def values(self):
        return np.array(<float[:self.state.count]>self.state.values)

    def squared_norm(self):
        cdef double total = 0
        cdef int i
        for i in range(self.state.count):
            total += self.state.values[i] * self.state.values[i]
        return total


cdef class Scorer:
    cdef CScorer state
    cdef Histogram histogram
    cdef const uint16_t[::1] weights
    cdef const float[::1] scales
    cdef float[::1] sums

    def __cinit__(self, Histogram histogram not None, int term, weights, scales):
        if weights.shape != (histogram.state.starts[histogram.state.block_count], len(scales)):
            raise ValueError("the weights do not fit the histogram")
        self.histogram = histogram
        self.weights = np.pad(weights.view(np.uint16).ravel(), (0, SCORE_LANES))
        self.scales = np.pad(scales, (0, SCORE_LANES))
        self.sums = np.zeros(SCORE_PARTS * self.scales.shape[0], np.float32)
        self.state = CScorer(histogram.workers.set, <Term>term, len(scales), &self.weights[0], &self.scales[0], &self.sums[0])

    def sums_by_class(self):
        with nogil:
            histogram_score(&self.histogram.state, self.histogram.workers.pool, &self.state)
        return [self.sums[c] for c in range(self.state.classes)]


cdef class NoveltyMeter:
    cdef CNovelty state
    cdef Histogram histogram
    cdef list owners

    def __cinit__(self, Histogram histogram not None, known):
        cdef const uint16_t[::1] slots = known.slots
        cdef int count = len(known.centre), prototypes = len(known.reaches)
        if slots.shape[0] != histogram.state.starts[histogram.state.block_count]:
            raise ValueError("the slots do not fit the histogram")
        self.histogram, self.owners = histogram, [slots]
        strangeness = np.zeros(count) if known.strangeness is None else known.strangeness
        self.state = CNovelty(
            count, prototypes, &slots[0], self.copy(known.gains, count), self.copy(known.centre, count),
            self.copy(known.axes, count * NOVELTY_AXES), self.copy(known.shrink, NOVELTY_AXES),
            self.copy(known.points.T, prototypes * NOVELTY_AXES), self.copy(known.residuals, prototypes),
            self.copy(known.reaches, prototypes), self.copy(strangeness, count),
            self.copy(np.zeros(count + 1 + prototypes), count + 1 + prototypes),
        )

    cdef float *copy(self, array, int size) except NULL:
        cdef float[::1] flat = np.array(array, np.float32, order="C").reshape(size)
        self.owners.append(flat)
        return &flat[0]

    def novelty(self):
        cdef float novelty
        with nogil:
            novelty = novelty_of(&self.state, &self.histogram.state)
        return novelty
