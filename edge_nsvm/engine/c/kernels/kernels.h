/* The inner loops, once per instruction set. All give the integers of features/reference.py. */
#ifndef NSVM_KERNELS_H
#define NSVM_KERNELS_H

#include "base.h"
#include "targets.h"

enum {
    DIRECTIONS = 8,         /* bytes in a cell */
    BRANCHES = 16,          /* children of a tree node */
    COMPONENTS = 8,         /* bytes that 2 x 2 cells are projected to */
    PROJECTION_BYTES = 256, /* [8 groups of 4 cell bytes][COMPONENTS][4] */
    PROJECTION_BITS = 5,
    NODE_BYTES = 512,       /* [8 groups of 4 descriptor bytes][BRANCHES][4] */
    WIDE_NODE_BYTES = 2048, /* the same with 32 groups, each value within +-63 */
    COLLECT_LANES = 8,
    BLEND_BITS = 7,     /* the weights of a blend add up to 1 << BLEND_BITS */
    AXIS_GAIN = 32,     /* in 256ths, before a cell's square root */
    DIAGONAL_GAIN = 45, /* AXIS_GAIN * sqrt(2) */
    CELL_MAX = 127,
    LBP_MARGIN = 2,
    FILTERS = 16,    /* outputs of a layer of the heads' network */
    SCORE_LANES = 8, /* weights, scales and sums can be read this far past the last class */
    SLACK = 128      /* bytes that a kernel may touch past the end of an internal row */
};

/* One output row is the weighted mean of `count` rows from `first` on. */
typedef struct {
    int32_t first, count;
    const uint8_t *weights;
} Taps;

typedef enum { TERM_CHI2, TERM_INTERSECTION, TERM_PRODUCT } Term;

/* One layer of the heads' network. It reads a window in groups of 4 bytes, an even number. */
typedef struct {
    const int32_t *offsets; /* of each group, from the window's start */
    int groups;
    const int8_t *weights; /* [group][FILTERS][4], at any address */
    const int32_t *biases;
    int shift;
} Filters;

/* For `count` windows `step` bytes apart, whose bytes are at most CELL_MAX: each filter's dot
 * product plus its bias, without `shift` bits and held to 0 .. CELL_MAX. It touches nothing else.
 */
typedef void Convolve(const uint8_t *source, int step, int count, const Filters *filters,
                      uint8_t *target);
Convolve nsvm_convolve_c, nsvm_convolve_dsp, nsvm_convolve_avx2, nsvm_convolve_neon,
    nsvm_convolve_neondot;

typedef struct {
    const char *name;

    /* Writes `rows` rows of `bytes` bytes. Reads nothing past a row: `source` may be a user's. */
    void (*blend)(const uint8_t *source, ptrdiff_t source_stride, const Taps *taps, int rows,
                  int bytes, uint8_t *target, ptrdiff_t target_stride);

    /* NULL, or the same for 2 or more RGB565 pixels a row, which become blue, green and red. */
    void (*blend_rgb565)(const uint8_t *source, ptrdiff_t source_stride, int high_first,
                         const Taps *taps, int rows, int width, uint8_t *target,
                         ptrdiff_t target_stride);

    /* `rows` and `columns` are the source's, and multiples of 16. It too may read a user's. */
    void (*transpose)(const uint8_t *source, ptrdiff_t source_stride, int rows, int columns,
                      uint8_t *target, ptrdiff_t target_stride);

    /* Splits the gradients of rows 1 to 4 of `pixels`, from column 1 on, over the directions.
     * `rising` carries their sum weighted 1 3 5 7 to the next band; `pooled` gets the last
     * band's `rising` plus their sum weighted 7 5 3 1 (at most 255 * 32).
     * Both are [DIRECTIONS][pitch]. */
    void (*pool_band)(const uint8_t *pixels, ptrdiff_t stride, int columns, uint16_t *rising,
                      uint16_t *pooled, ptrdiff_t pitch);

    /* Pools along the row, and writes min(CELL_MAX, isqrt(sum * gain / 256 + floor)). */
    void (*finish_cells)(const uint16_t *pooled, ptrdiff_t pitch, int count, int floor,
                         uint8_t *cells);

    /* For each of `count` cells, of the 2 x 2 from it on: each component's dot product plus its
     * bias, which must fit in 16 bits, without PROJECTION_BITS and held to 0 .. CELL_MAX. */
    void (*project)(const uint8_t *cells, ptrdiff_t stride, int count, const int8_t *projection,
                    const int16_t *biases, uint8_t *blocks);

    /* For the descriptors at `offsets`, which are the blocks 0 and 2 of rows 0 and 2 from there:
     * the child with the largest dot product plus bias, which must fit too. The sum's low 4 bits
     * are replaced by the child, so the maximum names it. `count` is 4 at least. */
    void (*descend)(const uint8_t *blocks, ptrdiff_t stride, const int32_t *offsets, int count,
                    const int8_t *node, const int16_t *biases, uint8_t *children);

    /* Each cell's bytes added to those of the 3 cells below it, for round_up(count, 8) cells. */
    void (*sum_cells)(const uint8_t *cells, ptrdiff_t stride, int count, uint16_t *sums);

    /* For row 1 of `pixels`, from column 1 on: a bit for each of the 8 neighbours, in reading
     * order, that is brighter by more than LBP_MARGIN. */
    void (*lbp)(const uint8_t *pixels, ptrdiff_t stride, int count, uint16_t *words);

    /* Lists the counts that are not 0, as bins from `first` on and multiples of `unit`, and returns
     * how many. `count` is a multiple of COLLECT_LANES, and it may write as many past the last. */
    int (*collect)(const uint32_t *counts, int count, uint32_t first, float unit, uint32_t *bins,
                   float *values);

    /* sums[c] = the sum of term(scales[c] * weights[bin][c], value), in the order of `bins`.
     * Weights are float16. The chi-squared term lacks its factor of 2. */
    void (*score)(Term term, const uint32_t *bins, const float *values, int count,
                  const uint16_t *weights, int classes, const float *scales, float *sums);

    Convolve *convolve;
} Kernels;

extern const Kernels nsvm_kernels_c, nsvm_kernels_avx2, nsvm_kernels_avx512vnni, nsvm_kernels_neon,
    nsvm_kernels_dsp, nsvm_kernels_helium, nsvm_kernels_neondot;

/* The sets that this CPU runs, fastest first; NULL past the last. */
const Kernels *nsvm_kernels(int index);

/* Members that several sets share. */
#if defined(__GNUC__)
#define DECLARE_KERNEL(member, set) extern __typeof__(*((Kernels *)0)->member) nsvm_##member##_##set
DECLARE_KERNEL(blend, c);
DECLARE_KERNEL(blend_rgb565, c);
DECLARE_KERNEL(finish_cells, c);
DECLARE_KERNEL(collect, c);
DECLARE_KERNEL(score, c);
DECLARE_KERNEL(sum_cells, c);
DECLARE_KERNEL(descend, avx512vnni);
DECLARE_KERNEL(project, neondot);
DECLARE_KERNEL(descend, neondot);
#endif

/* Defines a set's `blend` from its inline one for rows of 32 bytes or more. A strip's columns, of
 * one channel or three, are so short that a loop would cost as much, so their sizes are constants.
 */
#define DEFINE_BLEND(name, wide)                                                                   \
    static void name(const uint8_t *source, ptrdiff_t source_stride, const Taps *taps, int rows,   \
                     int bytes, uint8_t *target, ptrdiff_t target_stride) {                        \
        if (bytes < 32)                                                                            \
            nsvm_blend_c(source, source_stride, taps, rows, bytes, target, target_stride);         \
        else if (bytes == 32)                                                                      \
            wide(source, source_stride, taps, rows, 32, target, target_stride);                    \
        else if (bytes == 96)                                                                      \
            wide(source, source_stride, taps, rows, 96, target, target_stride);                    \
        else                                                                                       \
            wide(source, source_stride, taps, rows, bytes, target, target_stride);                 \
    }

/* Bytes 0 and 2, or 1 and 3, as halves. */
INLINE uint32_t even(uint32_t bytes) { return bytes & 0x00ff00ff; }
INLINE uint32_t odd(uint32_t bytes) { return bytes >> 8 & 0x00ff00ff; }

INLINE float term(Term kind, float x, float w) {
    return kind == TERM_CHI2           ? x * w / (x + fabsf(w))
           : kind == TERM_INTERSECTION ? copysignf(x < fabsf(w) ? x : fabsf(w), w)
                                       : x * w;
}

INLINE ptrdiff_t neighbour(int bit, ptrdiff_t stride) {
    int place = bit + (bit >= 4);
    return place / 3 * stride + place % 3;
}

/* Where the k-th of a descriptor's four blocks lies. */
INLINE ptrdiff_t block_offset(int k, ptrdiff_t stride) {
    return k / 2 * 2 * stride + k % 2 * 2 * COMPONENTS;
}

#endif
