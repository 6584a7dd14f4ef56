# What the binding uses of the engine's headers.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef extern from "nsvm.h" nogil:
    ctypedef enum nsvm_status:
        NSVM_OK, NSVM_BAD_PICTURE, NSVM_BAD_ZONE, NSVM_SMALL_ARENA

    ctypedef enum nsvm_stage:
        NSVM_STAGES

    ctypedef void (*nsvm_task)(void *, int, int) noexcept nogil

    ctypedef struct nsvm_pose:
        pass

    ctypedef struct nsvm_options:
        double unknown
        const double *thresholds
        int kernels, threads
        void (*run)(void *, nsvm_task, void *, int) noexcept nogil
        void (*lap)(void *, nsvm_stage) noexcept nogil
        void *context
        const nsvm_pose *pose
        bint judge_blank

    ctypedef struct nsvm_zone:
        float corners[4][2]

    ctypedef struct nsvm_object:
        int label
        float x, y
        double confidence

    ctypedef struct nsvm_result:
        int label, nearest
        double confidence
        const double *scores
        const double *probabilities
        int object_count
        const nsvm_object *objects
        const int *counts
        double anomaly

    ctypedef struct nsvm_map:
        const float *values
        int rows, columns

    ctypedef struct nsvm_gate:
        pass

    ctypedef struct nsvm_model:
        pass

    ctypedef enum nsvm_format:
        pass

    ctypedef struct nsvm_picture:
        nsvm_format format
        int width, height

    ctypedef struct nsvm_reference:
        pass

    ctypedef struct nsvm_follower:
        int view, blank, match, changed
        nsvm_pose pose

    ctypedef struct nsvm_moment:
        uint32_t clock_ms
        int fresh

    enum:
        NSVM_VIEW_ARENA

    void nsvm_move_point(const nsvm_pose *, float *)
    int nsvm_move_zone(const nsvm_pose *, nsvm_zone *)
    enum:
        NSVM_MAX_CORNERS

    nsvm_zone nsvm_zone_around(const float *, int)
    int nsvm_recount(const nsvm_result *, const float *, int)
    nsvm_status nsvm_open(nsvm_model *, const void *, size_t)
    size_t nsvm_arena_size(const nsvm_model *, const nsvm_picture *, const nsvm_zone *, const nsvm_options *)
    const char *nsvm_status_text(nsvm_status)
    const char *nsvm_kernels_name(int)
    nsvm_options nsvm_default_options()
    nsvm_map nsvm_explain(const nsvm_result *, int)


cdef extern from "gate.h" nogil:
    enum:
        MAX_SIDE

    ctypedef struct Arena:
        uint8_t *start
        uint64_t size, used, peak

    ctypedef struct Picture:
        const uint8_t *data
        int width, height, channels
        ptrdiff_t row_stride, pixel_stride, channel_stride
        int rgb565

    ctypedef struct Image:
        Picture planes[3]
        int count, coding

    ctypedef struct View:
        int quarter_turns, flip
        int64_t edges[4]

    ctypedef struct Quad:
        pass

    ctypedef enum ZoneKind:
        ZONE_FAULTY, ZONE_TO_WARP

    void *take(Arena *, uint64_t)
    int nsvm_span(int64_t, int64_t, int, int *)
    ZoneKind nsvm_enter_zone(Image *, const nsvm_zone *, Quad *)
    Image nsvm_lay_out_warp(const Image *, const Quad *, Arena *)
    void nsvm_warp(const Image *, const Quad *, const Image *)
    int nsvm_gate_image(nsvm_gate *, Image, const nsvm_zone *, const View *, int)


cdef extern from "scene.h" nogil:
    enum:
        LEAST_FRAME_SIDE

    ctypedef struct Pose:
        pass

    int full_luma(const Image *, int)
    int nsvm_detail(const Picture *, int, int *)
    int nsvm_read_pose(const nsvm_pose *, Pose *)
    nsvm_zone nsvm_crop_zone(const View *)
    nsvm_status nsvm_follow_plane(
        nsvm_follower *, const nsvm_reference *, nsvm_reference *, const Picture *, const nsvm_moment *, void *, size_t
    )
    nsvm_status nsvm_learn_plane(nsvm_reference *, const Picture *, const nsvm_pose *, int, void *, size_t)


cdef extern from "engine.h" nogil:
    enum:
        DIRECTIONS, FILTERS, INPUTS, ENGINE_FORMAT "FORMAT_VERSION", LAYOUT_BINS, MAX_MAPS, MAX_TARGET_SIDE

    ctypedef struct Kernels:
        pass

    ctypedef struct Plane:
        uint8_t *data
        ptrdiff_t stride

    ctypedef struct Resize:
        pass

    ctypedef struct Features:
        int level_count

    ctypedef struct Block:
        int first_map, maps

    ctypedef struct Blocks:
        int count, bins
        const Block *blocks

    ctypedef struct Machine:
        int classes

    ctypedef struct Network:
        int outputs

    ctypedef struct Head:
        Network network
        const void *peaks

    ctypedef struct Model:
        Head head
        int class_count
        Features features
        Blocks blocks
        Machine machine

    ctypedef struct Level:
        int rows, columns, top

    ctypedef struct WordMap:
        const uint16_t *words
        int rows, columns
        ptrdiff_t stride

    ctypedef struct Histogram:
        uint32_t *bins
        float *values
        int count

    ctypedef struct HeadState:
        int rows, columns
        uint8_t *inputs
        uint8_t *outputs
        uint8_t *found
        int *masses

    ctypedef struct Layout:
        uint8_t *bins

    ctypedef struct Frame:
        Layout layout
        HeadState head
        nsvm_result result
        Level *levels
        int pitch, grid_rows, detail, map_count, blank, withheld
        uint8_t *cells
        WordMap *maps
        Histogram histogram
        double *scores
        double novelty

    ctypedef struct Input:
        const Image *image
        const nsvm_zone *zone
        const WordMap *maps
        int map_count, detail
        const Histogram *histogram
        const Picture *cells

    const Kernels *nsvm_kernels(int)
    Plane nsvm_take_plane(Arena *, int, int)
    Resize nsvm_take_resize(Arena *, const Picture *, const Plane *)
    size_t nsvm_strip_bytes(const Picture *, int)
    int plane_strips(const Plane *)
    void nsvm_resize_strip(const Kernels *, const Resize *, const Picture *, const Plane *, int, uint8_t *)
    nsvm_status nsvm_open_parts(Model *, const void *, size_t)
    nsvm_status nsvm_run(const Model *, const Input *, const nsvm_options *, void *, size_t, uint64_t *, Frame **)
    void nsvm_recognise(Frame *)
    void nsvm_decide(Frame *, double)


cdef extern from "../pool.h" nogil:
    ctypedef struct Pool

    Pool *pool_create(int)
    void pool_destroy(Pool *)
    void pool_stay_awake(Pool *, int)
    void pool_run(Pool *, nsvm_task, void *, int)
