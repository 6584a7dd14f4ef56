/* edge-nsvm's engine: a picture in, a verdict out.
 *
 * It is C99, and calls no allocator, file, clock or thread function. It keeps no state: the model
 * is read where it lies, and all that a frame needs is in the caller's arena. So threads may share
 * a model if each has an arena, and models may take turns in one arena. */
#ifndef NSVM_H
#define NSVM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Only the last few operations of a frame are of this type. */
#if defined(NSVM_SINGLE_PRECISION) || defined(__XTENSA__) ||                                       \
    (defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M') ||                                  \
    (defined(__riscv_xlen) && __riscv_xlen == 32)
typedef float nsvm_real;
#else
typedef double nsvm_real;
#endif

typedef enum {
    NSVM_OK,
    NSVM_BAD_MODEL,
    NSVM_OTHER_FORMAT,
    NSVM_NEEDS_PYTHON,
    NSVM_MISALIGNED,
    NSVM_BAD_PICTURE,
    NSVM_BAD_ZONE,
    NSVM_BAD_OPTIONS,
    NSVM_SMALL_ARENA
} nsvm_status;

/* A sentence that gives the cause. */
const char *nsvm_status_text(nsvm_status status);

/* Opaque. It points into the bytes that it was opened on, which must outlive it. */
typedef union {
    unsigned char opaque[128 * sizeof(void *)];
    uint64_t alignment;
} nsvm_model;

/* `bytes` is a whole .nsvm file, at a multiple of 8 in memory. No content is unsafe. */
nsvm_status nsvm_open(nsvm_model *model, const void *bytes, size_t size);
int nsvm_class_count(const nsvm_model *model);
/* UTF-8, or NULL where there is no such class. */
const char *nsvm_class_name(const nsvm_model *model, int index);

/* A locating model's last class is "nothing". An anomaly model's are "good" and "anomalous". */
typedef enum { NSVM_CLASSIFY, NSVM_LOCATE, NSVM_ANOMALY } nsvm_head;
nsvm_head nsvm_model_head(const nsvm_model *model);

/* YUV is full-range BT.601. Chroma has half the width and, but for YUYV, half the height. */
typedef enum {
    NSVM_GREY,
    NSVM_BGR,
    NSVM_RGB,
    NSVM_BGRA,
    NSVM_RGBA,
    NSVM_RGB565,    /* low byte first */
    NSVM_RGB565_BE, /* high byte first, as most camera modules send it */
    NSVM_YUYV,
    NSVM_NV12,
    NSVM_NV21,
    NSVM_I420 /* planes of Y, U and V */
} nsvm_format;

typedef struct {
    nsvm_format format;
    int width, height;        /* 1 to 65,536 */
    const uint8_t *planes[3]; /* a later one that is NULL follows the one before it */
    ptrdiff_t strides[3];     /* bytes from row to row; 0 where rows have no padding */
} nsvm_picture;

/* A part of the picture, which is straightened before the model's own view is applied. A locating
 * model that was taught on whole frames looks at the whole picture, and counts what lies in it. */
typedef struct {
    float corners[4][2]; /* x and y as shares of the picture, clockwise from the zone's top left */
} nsvm_zone;

/* Opaque: where a scene lies in a picture. All zeros is where it was when zones were drawn. */
typedef struct {
    int32_t opaque[10];
} nsvm_pose;

typedef enum {
    NSVM_PYRAMID,
    NSVM_CELLS,
    NSVM_WORDS,
    NSVM_HISTOGRAM,
    NSVM_SCORE,
    NSVM_DECISION,
    NSVM_STAGES
} nsvm_stage;

typedef void (*nsvm_task)(void *data, int index, int worker);

typedef struct {
    /* The share of taught pictures that may be called unknown, from 0 (only blank ones) to 0.5. */
    nsvm_real unknown;
    /* NULL, or for each class the least confidence at which it is the label. For a locating
     * model, any but 0 takes the place of the trained threshold. */
    const nsvm_real *thresholds;
    /* An index for nsvm_kernels_name. Every set gives the same result, and 0 is the fastest. */
    int kernels;
    /* `run`, if given, calls task(data, 0 .. count - 1, worker) and returns when all are done.
     * Calls that overlap must have different workers, below `threads`. */
    int threads;
    void (*run)(void *context, nsvm_task task, void *data, int count);
    /* `lap`, if given, is called as each stage ends, for a caller that keeps time. */
    void (*lap)(void *context, nsvm_stage stage);
    void *context;
    /* NULL, or a follower's. It moves the zone, or without one the model's crop, and the label is
     * -1 for one that has left the picture. One that it turns needs 3 bytes more for each pixel. */
    const nsvm_pose *pose;
    /* Unless this is set, the label is -1 for a picture as blank as a covered lens gives. Without
     * a zone, a model that was taught on such pictures still judges those of their grey. */
    int judge_blank;
} nsvm_options;

/* What NULL stands for wherever options are asked for. */
nsvm_options nsvm_default_options(void);
/* The instruction sets that this CPU runs, or NULL past the last. */
const char *nsvm_kernels_name(int index);

enum { NSVM_MAX_OBJECTS = 1024, NSVM_MAX_CORNERS = 128 };

typedef struct {
    int label;
    float x, y; /* its centre, as shares of the whole picture, whatever the zone and the view */
    nsvm_real confidence;
} nsvm_object;

/* It lies in the arena, and is valid until that is used again. */
typedef struct {
    int label;   /* a class, or -1 for a picture unlike those taught */
    int nearest; /* the class with the best score, always */
    nsvm_real confidence;
    const nsvm_real *scores, *probabilities; /* by class */
    /* Locating: the most confident objects first, and by class the number of all. Else NULL. */
    int object_count;
    const nsvm_object *objects;
    const int *counts;
    nsvm_real anomaly; /* an anomaly model's score, with the limit at 1 */
} nsvm_result;

/* The arena that this picture's format and size need, or 0 where nsvm_classify would refuse them.
 * No pixel is read. `zone` may be NULL, here and below. */
size_t nsvm_arena_size(const nsvm_model *model, const nsvm_picture *picture, const nsvm_zone *zone,
                       const nsvm_options *options);

/* The arena may hold anything and lie anywhere. */
nsvm_status nsvm_classify(const nsvm_model *model, const nsvm_picture *picture,
                          const nsvm_zone *zone, const nsvm_options *options, void *arena,
                          size_t arena_size, const nsvm_result **result);

/* Counting in polygons, and in many zones for the cost of one. `corners` is x and y for each.
 *
 *     nsvm_zone zone = nsvm_zone_around(corners, count);
 *     if (!result || !nsvm_recount(result, corners, count))
 *         if (nsvm_classify(model, picture, &zone, options, arena, size, &result) == NSVM_OK)
 *             nsvm_recount(result, corners, count);
 *
 * The first gives the polygon itself if it can be straightened, and else the upright box around
 * it. The second makes a locating model's result that of the polygon, or with no corners that of
 * the whole picture. It returns 0, and changes nothing, where that needs another look at the
 * picture, or the model does not locate. The options' pose and thresholds must still be there. */
nsvm_zone nsvm_zone_around(const float *corners, int count);
int nsvm_recount(const nsvm_result *result, const float *corners, int count);

/* Equal parts, row after row, that together cover the model's view of the picture or zone. */
typedef struct {
    const float *values;
    int rows, columns;
} nsvm_map;

/* Where the evidence for a class lay: positive for it, negative against. It is made in the
 * result's arena, and is empty where there is no such class. A locating model marks all its
 * objects, and an anomaly model its defects for the class "anomalous". */
nsvm_map nsvm_explain(const nsvm_result *result, int class_index);

/* Opaque: how one picture or zone looked when it last passed. Start with all zeros. */
typedef struct {
    unsigned char opaque[4 + 24 * 18 * 3];
} nsvm_gate;

/* 1 where some patch has moved by over `threshold` levels of 255 since a picture last passed, so
 * that this one is worth classifying. Below 0, every picture passes, as a faulty one does. */
int nsvm_gate_passes(nsvm_gate *gate, const nsvm_model *model, const nsvm_picture *picture,
                     const nsvm_zone *zone, int threshold);

/* The view: whether a fixed camera still shows its scene, and where in the picture that now lies.
 *
 * Opaque: the directions of a scene's edges on a coarse grid, with no brightness or colour. Its
 * bytes may be stored and moved between machines, and no content is unsafe. */
typedef struct {
    unsigned char opaque[48 + 42 * 384];
} nsvm_reference;

/* That of a model whose photos share a fixed background, or NULL. It is not for zones. */
const nsvm_reference *nsvm_model_reference(const nsvm_model *model);

typedef enum { NSVM_VIEW_OK, NSVM_VIEW_MOVED, NSVM_VIEW_LOST, NSVM_VIEW_FROZEN } nsvm_view;

/* One camera, from frame to frame. Start with all zeros, and again for another reference. */
typedef struct {
    nsvm_view view; /* a picture that is lost or frozen is not worth classifying */
    nsvm_pose pose; /* the last that was found */
    int blank;      /* the picture shows nothing but shading and noise, as under a cover */
    int match;      /* how well the scene was recognised, from about 0 to 1,000 */
    int changed;    /* `recent` was recognised, and the reference itself was not */
    uint32_t opaque[158];
} nsvm_follower;

/* When a frame came. The clock may wrap. Of a compressed stream only the key frames are `fresh`,
 * since the others may repeat a still scene bit for bit. */
typedef struct {
    uint32_t clock_ms;
    int fresh;
} nsvm_moment;

/* The arena of the next two calls, for any picture. It may be the one that classifies. */
enum { NSVM_VIEW_ARENA = 60 * 1024 };

/* Call it for each frame, or with no `moment` for a photo that stands alone. Without a `reference`,
 * it finds only blank and frozen pictures. `recent` may be NULL, or start as all zeros: it is kept
 * up with the scene's looks, so that dusk or a season may change all of them by degrees. */
nsvm_status nsvm_follow(nsvm_follower *follower, const nsvm_reference *reference,
                        nsvm_reference *recent, const nsvm_picture *picture,
                        const nsvm_moment *moment, void *arena, size_t arena_size);

/* Averages into `reference` a picture in which it lies at `pose`, as the `count`th. The first
 * replaces what was there, and its pose is from then on the one that is not "moved". */
nsvm_status nsvm_learn(nsvm_reference *reference, const nsvm_picture *picture,
                       const nsvm_pose *pose, int count, void *arena, size_t arena_size);

/* Moves x and y, as shares, from where they were drawn to where they lie, even outside 0 to 1. */
void nsvm_move_point(const nsvm_pose *pose, float point[2]);

/* The same for a zone, cut off at the picture's edges. Returns 0 where over a quarter is gone. */
int nsvm_move_zone(const nsvm_pose *pose, nsvm_zone *zone);

#ifdef __cplusplus
}
#endif
#endif
