"""Python's handles on the engine. They check what Python hands in, and keep its memory."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memset
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from edge_nsvm.engine.declarations cimport *

from types import SimpleNamespace

import numpy as np

from edge_nsvm.common.errors import EdgeNsvmError

FORMAT_VERSION = ENGINE_FORMAT
DEFAULT_UNKNOWN = nsvm_default_options().unknown
REFERENCE_BYTES, FOLLOWER_BYTES, VIEW_ARENA_BYTES = sizeof(nsvm_reference), sizeof(nsvm_follower), NSVM_VIEW_ARENA
MAX_CORNERS = NSVM_MAX_CORNERS
LEAST_SIDE = LEAST_FRAME_SIDE

cdef tuple STAGES = ("pyramid", "cells", "words", "histogram", "score", "decision", "backbone")
cdef str NOT_A_QUAD = "a zone's four corners must lie in the picture, and go clockwise with no dent. Only counting takes any shape"
cdef object ndarray = np.ndarray


def kernel_names():
    return tuple(nsvm_kernels_name(i).decode() for i in range(4) if nsvm_kernels_name(i))


cdef int check(nsvm_status status) except -1:
    if status:
        raise EdgeNsvmError(nsvm_status_text(status).decode())
    return 0


cdef int describe(pixels, bint rgb, Picture *picture) except -1:
    """The picture is valid for as long as the caller holds the array."""
    cdef Py_buffer view
    if not isinstance(pixels, ndarray) or pixels.dtype.num != 2:
        found = getattr(pixels, "dtype", type(pixels).__name__)
        raise EdgeNsvmError(f"an image must be a uint8 NumPy array, not {found}")
    PyObject_GetBuffer(pixels, &view, PyBUF_RECORDS_RO)
    try:
        if not (view.len and (view.ndim == 2 or view.ndim == 3 and view.shape[2] in (1, 3, 4))):
            raise EdgeNsvmError(f"an image must be (height, width) with 1, 3 or 4 channels, not {pixels.shape}")
        if view.shape[0] > MAX_SIDE or view.shape[1] > MAX_SIDE:
            raise EdgeNsvmError(f"an image's side may be {MAX_SIDE} pixels, not {max(pixels.shape)}")
        picture[0] = Picture(
            <const uint8_t *>view.buf, view.shape[1], view.shape[0], 1, view.strides[0], view.strides[1], 1, 0
        )
        if view.ndim == 3 and view.shape[2] > 1:
            picture.channels, picture.channel_stride = 3, -view.strides[2] if rgb else view.strides[2]
            picture.data += 2 * view.strides[2] if rgb else 0
    finally:
        PyBuffer_Release(&view)
    return 0


cdef int describe_image(pixels, bint rgb, Image *image) except -1:
    """An array, or anything with the planes `y`, `u` and `v`."""
    image.count, image.coding = 1, 0
    if isinstance(pixels, ndarray) or not hasattr(pixels, "y"):
        return describe(pixels, rgb, image.planes)
    image.count, image.coding = 3, getattr(pixels, "coding", 0) & 3
    for i, plane in enumerate((pixels.y, pixels.u, pixels.v)):
        describe(plane, False, &image.planes[<int>i])
        if plane.ndim != 2:
            raise EdgeNsvmError("each of Y, U and V must have the shape (height, width)")
    return 0


cdef int describe_polygon(corners, float *points) except -1:
    """Returns the number of corners, which is 0 for None."""
    cdef int count = 0
    if corners is None:
        return 0
    try:
        if 3 <= len(corners) <= NSVM_MAX_CORNERS:
            for count in range(len(corners)):
                points[2 * count], points[2 * count + 1] = corners[count]
            return count + 1
    except (TypeError, ValueError, LookupError):
        pass
    raise EdgeNsvmError(f"a zone's corners must be four pairs of numbers, or for counting 3 to {NSVM_MAX_CORNERS}")


cdef const nsvm_zone *describe_zone(corners, nsvm_zone *zone) except? NULL:
    cdef float points[2 * NSVM_MAX_CORNERS]
    if corners is None:
        return NULL
    zone[0] = nsvm_zone_around(points, describe_polygon(corners, points))
    return zone


cdef bint is_shaped(corners) except -1:
    """Whether it is a polygon that cannot be straightened."""
    cdef float points[2 * NSVM_MAX_CORNERS]
    cdef int count = describe_polygon(corners, points)
    cdef nsvm_zone zone = nsvm_zone_around(points, count)
    return count != 0 and (count != 4 or memcmp(points, zone.corners, sizeof(zone)) != 0)


def quad_around(corners):
    cdef nsvm_zone zone
    return corners_of(describe_zone(tuple(corners), &zone))


def check_image(image):
    cdef Image described
    describe_image(image, False, &described)


def arena_size(bytes content, int format, int width, int height, corners):
    cdef nsvm_model model
    cdef nsvm_picture picture
    cdef nsvm_zone zone
    check(nsvm_open(&model, <const char *>content, len(content)))
    memset(&picture, 0, sizeof(picture))
    picture.format, picture.width, picture.height = <nsvm_format>format, width, height
    size = nsvm_arena_size(&model, &picture, describe_zone(corners, &zone), NULL)
    check(NSVM_OK if size else NSVM_BAD_PICTURE if corners is None else NSVM_BAD_ZONE)
    return size


def span(int64_t start, int64_t stop, int size):
    cdef int first, count = nsvm_span(start, stop, size, &first)
    return slice(first, first + count)


cdef copy_of(const Picture *plane):
    copy = np.array(SimpleNamespace(__array_interface__={
        "version": 3, "typestr": "|u1", "data": (<size_t>plane.data, True),
        "shape": (plane.height, plane.width, plane.channels),
        "strides": (plane.row_stride, plane.pixel_stride, plane.channel_stride),
    }), order="C")
    return copy if plane.channels > 1 else copy[..., 0]


def straighten(image, corners):
    cdef Image source, target
    cdef nsvm_zone zone
    cdef Quad quad
    cdef Arena arena = Arena(NULL, 0, 0, 0)
    cdef uint8_t[::1] memory
    describe_image(image, False, &source)
    kind = nsvm_enter_zone(&source, describe_zone(corners, &zone), &quad)
    check(NSVM_BAD_ZONE if kind == ZONE_FAULTY else NSVM_OK)
    target = source
    if kind == ZONE_TO_WARP:
        nsvm_lay_out_warp(&source, &quad, &arena)
        memory = np.empty(arena.peak, np.uint8)
        arena = Arena(&memory[0], arena.peak, 0, 0)
        target = nsvm_lay_out_warp(&source, &quad, &arena)
        with nogil:
            nsvm_warp(&source, &quad, &target)
    return [copy_of(&target.planes[i]) for i in range(target.count)]


cdef class Gate:
    cdef nsvm_gate state

    def __reduce__(self):
        return Gate, ()

    def passes(self, image, corners, int quarter_turns, bint flip, edges, int threshold):
        cdef Image described
        cdef nsvm_zone zone
        cdef View view
        view.quarter_turns, view.flip, view.edges = quarter_turns, flip, edges
        describe_image(image, False, &described)
        return bool(nsvm_gate_image(&self.state, described, describe_zone(corners, &zone), &view, threshold))


def detail(image, int enough=100):
    cdef Image described
    cdef int grey, found
    describe_image(image, False, &described)
    found = nsvm_detail(described.planes, enough, &grey)
    return found, full_luma(&described, grey)


cdef tuple corners_of(const nsvm_zone *zone):
    return tuple([(zone.corners[i][0], zone.corners[i][1]) for i in range(4)])


cdef class ViewPose:
    cdef nsvm_pose pose

    def point(self, point):
        cdef float[2] moved = point
        nsvm_move_point(&self.pose, moved)
        return moved[0], moved[1]

    def corners(self, corners):
        cdef nsvm_zone zone
        if not describe_zone(corners, &zone) or not nsvm_move_zone(&self.pose, &zone):
            return None
        if is_shaped(corners):
            return tuple([tuple([min(max(share, 0.0), 1.0) for share in self.point(each)]) for each in corners])
        return corners_of(&zone)

    def crop(self, int quarter_turns, bint flip, edges):
        cdef View view
        view.quarter_turns, view.flip, view.edges = quarter_turns, flip, edges
        cdef nsvm_zone zone = nsvm_crop_zone(&view)
        return self.corners(corners_of(&zone))


cdef nsvm_reference *reference_at(const uint8_t[::1] content) except? NULL:
    if content is not None and content.shape[0] != sizeof(nsvm_reference):
        raise ValueError("not a reference")
    return NULL if content is None else <nsvm_reference *>&content[0]


cdef class Follower:
    cdef nsvm_follower state
    cdef uint8_t arena[NSVM_VIEW_ARENA]
    cdef readonly ViewPose pose

    def see(self, image, const uint8_t[::1] reference, uint8_t[::1] recent, clock_ms, bint fresh):
        cdef Image described
        cdef Pose read
        cdef nsvm_moment moment = nsvm_moment((clock_ms or 0) & 0xFFFFFFFF, fresh)
        cdef nsvm_moment *when = NULL if clock_ms is None else &moment
        cdef nsvm_reference *first = reference_at(reference)
        cdef nsvm_reference *second = reference_at(recent)
        describe_image(image, False, &described)
        with nogil:
            nsvm_follow_plane(&self.state, first, second, described.planes, when, self.arena, NSVM_VIEW_ARENA)
        if not nsvm_read_pose(&self.state.pose, &read):
            self.pose = None
        elif self.pose is None or memcmp(&self.pose.pose, &self.state.pose, sizeof(nsvm_pose)):
            self.pose = ViewPose()
            self.pose.pose = self.state.pose
        return self.state.view, bool(self.state.blank), self.state.match, bool(self.state.changed)

    def learn(self, image, uint8_t[::1] reference not None, ViewPose pose, int count):
        cdef Image described
        cdef nsvm_reference *target = reference_at(reference)
        cdef const nsvm_pose *where = NULL if pose is None else &pose.pose
        describe_image(image, False, &described)
        with nogil:
            nsvm_learn_plane(target, described.planes, where, count, self.arena, NSVM_VIEW_ARENA)


cdef class Workers:
    cdef Pool *pool
    cdef int index
    cdef readonly str kernels
    cdef readonly int threads

    def __cinit__(self, str kernels, int threads):
        self.index, self.kernels, self.threads = kernel_names().index(kernels), kernels, threads
        self.pool = pool_create(threads)
        if not self.pool:
            raise OSError(f"cannot start {threads} threads")

    def __dealloc__(self):
        pool_destroy(self.pool)


cdef class Memory:
    """An arena that only grows."""
    cdef uint8_t *start
    cdef uint64_t size

    def __dealloc__(self):
        free(self.start)

    cdef int grow(self, uint64_t size) except -1:
        free(self.start)
        self.start = <uint8_t *>malloc(size) if <size_t>size == size else NULL
        self.size = size if self.start else 0
        if not self.start:
            raise MemoryError
        return 0


cdef class Resizer:
    cdef const Kernels *kernels
    cdef Memory memory

    def __cinit__(self, Workers workers not None):
        self.kernels, self.memory = nsvm_kernels(workers.index), Memory()

    def resize(self, source, uint8_t[:, ::1] target):
        cdef Picture picture
        cdef int i, height = target.shape[0], width = target.shape[1]
        cdef uint8_t *strip = NULL
        describe(source, False, &picture)
        if picture.channels != 1 or not (0 < height <= MAX_TARGET_SIDE and 0 < width <= MAX_TARGET_SIDE):
            raise ValueError("not a plane")
        while not strip:
            arena = Arena(self.memory.start, self.memory.size, 0, 0)
            plane = nsvm_take_plane(&arena, width, height)
            resize = nsvm_take_resize(&arena, &picture, &plane)
            strip = <uint8_t *>take(&arena, nsvm_strip_bytes(&picture, width))
            if not strip:
                self.memory.grow(arena.peak)
        with nogil:
            for i in range(plane_strips(&plane)):
                nsvm_resize_strip(self.kernels, &resize, &picture, &plane, i, strip)
            for i in range(height):
                memcpy(&target[i, 0], plane.data + i * plane.stride, width)


cdef struct Host:
    Pool *pool
    void *on_lap
    double start_ms, last_ms
    double stage_ms[NSVM_STAGES + 1]


cdef double now_ms() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6


cdef void end_stage(void *context, nsvm_stage stage) noexcept nogil:
    cdef Host *host = <Host *>context
    cdef double now = now_ms()
    host.stage_ms[<int>stage], host.last_ms = now - host.last_ms, now
    if host.on_lap:
        report_stage(host.on_lap, stage)


cdef void report_stage(void *listener, int stage) noexcept with gil:
    (<object>listener)(STAGES[stage])


cdef void share_tasks(void *context, nsvm_task task, void *data, int count) noexcept nogil:
    pool_run((<Host *>context).pool, task, data, count)


cdef class Engine:
    cdef Model model
    cdef nsvm_options options
    cdef Frame *frame
    cdef Host host
    cdef Memory content, memory
    cdef Workers workers
    cdef const double[::1] thresholds
    cdef object inputs, listener
    cdef nsvm_pose pose

    def __cinit__(self, bytes content not None, Workers workers not None, unknown=DEFAULT_UNKNOWN, thresholds=None):
        self.content, self.workers, self.memory = Memory(), workers, Memory()
        self.content.grow(len(content) + 1)  # A copy, since bytes are not aligned on every CPU.
        memcpy(self.content.start, <const char *>content, len(content))
        check(nsvm_open_parts(&self.model, self.content.start, len(content)))
        self.host.pool = workers.pool
        self.options = nsvm_options(unknown, NULL, workers.index, workers.threads, share_tasks, end_stage, &self.host, NULL, False)
        if thresholds is not None:
            self.thresholds = np.array(thresholds, float).reshape(self.classes())
            self.options.thresholds = &self.thresholds[0]

    cdef int classes(self):
        return self.model.machine.classes or self.model.class_count

    cdef int run(self, const Input *given) except -1:
        cdef nsvm_status status
        cdef uint64_t need
        self.frame = NULL
        while True:
            with nogil:
                pool_stay_awake(self.host.pool, 1)
                status = nsvm_run(
                    &self.model, given, &self.options, self.memory.start, self.memory.size, &need, &self.frame
                )
                pool_stay_awake(self.host.pool, 0)
            if status != NSVM_SMALL_ARENA:
                return check(status)
            self.memory.grow(need)

    cdef Frame *last(self) except NULL:
        if not self.frame:
            raise ValueError("there is no frame")
        return self.frame

    def arena_bytes(self, int width, int height, int pixel_bytes=3):
        cdef Image image
        cdef Input given = Input(&image, NULL, NULL, 0, 0, NULL, NULL)
        cdef Frame *frame
        cdef uint64_t need
        if not 0 < min(width, height) <= max(width, height) <= MAX_SIDE:
            check(NSVM_BAD_PICTURE)
        image.count, image.coding = 1, 0
        image.planes[0] = Picture(NULL, width, height, 3 if pixel_bytes > 1 else 1, width * pixel_bytes, pixel_bytes, 1, 0)
        status = nsvm_run(&self.model, &given, &self.options, NULL, 0, &need, &frame)
        check(NSVM_OK if status == NSVM_SMALL_ARENA else status)
        return need

    cpdef start(self):
        for i in range(NSVM_STAGES + 1):
            self.host.stage_ms[i] = -1
        self.host.start_ms = self.host.last_ms = now_ms()

    def lap(self, str stage):
        end_stage(&self.host, <nsvm_stage><int>STAGES.index(stage))

    def on_lap(self, listener):
        self.listener, self.host.on_lap = listener, <void *>listener

    def judge_blank(self):
        self.options.judge_blank = True

    def run_image(self, image, bint rgb=False, corners=None, ViewPose pose=None):
        cdef Image described
        cdef nsvm_zone zone
        cdef float points[2 * NSVM_MAX_CORNERS]
        if pose is not None:
            self.pose = pose.pose
        self.options.pose = NULL if pose is None else &self.pose
        self.start()
        describe_image(image, rgb, &described)
        cdef Input given = Input(&described, describe_zone(corners, &zone), NULL, 0, 0, NULL, NULL)
        shaped = is_shaped(corners)
        if shaped and not self.model.head.peaks:
            raise EdgeNsvmError(NOT_A_QUAD)
        self.run(&given)
        if shaped:
            nsvm_recount(&self.frame.result, points, describe_polygon(corners, points))

    def recount(self, corners):
        cdef float points[2 * NSVM_MAX_CORNERS]
        if not (self.frame and self.model.head.peaks):
            return False
        self.start()
        return bool(nsvm_recount(&self.frame.result, points, describe_polygon(corners, points)))

    def run_inputs(self, const uint8_t[:, :, ::1] cells not None):
        cdef int rows = cells.shape[0], columns = cells.shape[1]
        if not (self.model.head.network.outputs and cells.shape[2] == INPUTS and 4 <= min(rows, columns)):
            raise ValueError("the cells do not fit")
        cdef Picture picture = Picture(&cells[0, 0, 0], columns, rows, 0, 0, 0, 0, 0)
        cdef Input given = Input(NULL, NULL, NULL, 0, 0, NULL, &picture)
        self.start()
        self.run(&given)

    def run_maps(self, tuple arrays, int detail):
        cdef WordMap maps[MAX_MAPS]
        cdef const uint16_t[:, ::1] words
        cdef int i, count = len(arrays)
        if not 0 < count <= MAX_MAPS or not all([array.size for array in arrays]):
            raise ValueError("too many maps, or an empty one")
        for i in range(self.model.blocks.count):
            if self.model.blocks.blocks[i].first_map + self.model.blocks.blocks[i].maps > count:
                raise ValueError("too few maps")
        for i in range(count):
            words = arrays[i]
            maps[i] = WordMap(&words[0, 0], words.shape[0], words.shape[1], words.shape[1])
        self.inputs = arrays
        cdef Input given = Input(NULL, NULL, &maps[0], count, detail, NULL, NULL)
        self.run(&given)

    def run_histogram(self, const uint32_t[::1] bins, const float[::1] values):
        if not (0 < bins.shape[0] == values.shape[0] and np.max(bins) < self.model.blocks.bins):
            raise ValueError("the histogram does not fit")
        self.inputs = bins, values
        cdef Histogram histogram = Histogram(<uint32_t *>&bins[0], <float *>&values[0], bins.shape[0])
        cdef Input given = Input(NULL, NULL, NULL, 0, 0, &histogram, NULL)
        self.run(&given)

    def rescore(self, scores, double inverse_temperature, bint recognise):
        for i in range(self.model.machine.classes):
            self.last().scores[i] = scores[i]
        if recognise:
            nsvm_recognise(self.last())
        nsvm_decide(self.last(), inverse_temperature)

    def verdict(self, tuple classes):
        cdef const nsvm_result *result = &self.last().result
        cdef int i
        if not classes or len(classes) != self.classes() or not result.scores:
            raise ValueError("the classes do not fit")
        scores = {classes[i]: result.scores[i] for i in range(len(classes))}
        probabilities = {classes[i]: result.probabilities[i] for i in range(len(classes))}
        time_ms = {"total": 0.0}
        for i in range(NSVM_STAGES + 1):
            if self.host.stage_ms[i] >= 0:
                time_ms[STAGES[i]] = self.host.stage_ms[i]
        time_ms["total"] = now_ms() - self.host.start_ms
        label = classes[result.label] if result.label >= 0 else None
        return label, classes[result.nearest], result.confidence, scores, probabilities, time_ms

    def objects(self, tuple classes):
        cdef const nsvm_result *result = &self.last().result
        cdef int i
        if not result.counts or len(classes) != self.classes():
            raise ValueError("the model does not locate these classes")
        found = [
            (classes[result.objects[i].label], result.objects[i].x, result.objects[i].y, result.objects[i].confidence)
            for i in range(result.object_count)
        ]
        return found, {classes[i]: result.counts[i] for i in range(len(classes) - 1)}

    def head_outputs(self):
        cdef HeadState *state = &self.last().head
        return np.array(<uint8_t[:state.rows, :state.columns, :FILTERS]>state.outputs)

    def found(self):
        cdef HeadState *state = &self.last().head
        cdef int count = self.model.head.network.outputs
        if not state.found:
            raise ValueError("the model does not locate")
        return np.array(<uint8_t[:count, :state.rows, :state.columns]>state.found), np.array(<int[:count]>state.masses)

    @property
    def anomaly(self):
        return self.last().result.anomaly

    def head_inputs(self):
        cdef Frame *frame = self.last()
        return np.array(<uint8_t[:frame.levels.rows, :frame.levels.columns, :INPUTS]>frame.head.inputs)

    @property
    def confidence(self):
        return self.last().result.confidence

    @property
    def blank(self):
        return bool(self.last().blank)

    @property
    def withheld(self):
        return bool(self.last().withheld)

    @property
    def detail(self):
        return self.last().detail

    @property
    def novelty(self):
        return self.last().novelty

    def scores(self):
        return [self.last().scores[i] for i in range(self.model.machine.classes)]

    def histogram(self):
        cdef Histogram *found = &self.last().histogram
        return np.array(<uint32_t[:found.count]>found.bins), np.array(<float[:found.count]>found.values)

    def layout(self):
        if not self.last().layout.bins:
            raise ValueError("the model has no looks")
        return np.array(<uint8_t[:LAYOUT_BINS]>self.frame.layout.bins)

    def explain(self):
        cdef nsvm_map found = nsvm_explain(&self.last().result, self.last().result.nearest)
        return np.array(<float[:found.rows, :found.columns]><float *>found.values)

    def word_maps(self):
        cdef WordMap *found
        maps = []
        for i in range(self.last().map_count):
            found = &self.frame.maps[i]
            maps.append(np.asarray(<uint16_t[:found.rows, :found.stride]><uint16_t *>found.words)[:, :found.columns].copy())
        return maps

    def cell_maps(self):
        cdef Frame *frame = self.last()
        if self.model.blocks.count:
            raise ValueError("the histogram has overwritten the cells")
        grid = np.asarray(<uint8_t[:frame.grid_rows, :frame.pitch, :DIRECTIONS]>frame.cells)
        return [
            grid[frame.levels[i].top :][: frame.levels[i].rows, : frame.levels[i].columns].copy()
            for i in range(self.model.features.level_count)
        ]


include "readings.pxi"
