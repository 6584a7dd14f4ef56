/* From a picture to its maps of words. One Front owns every buffer, and reallocates only when
 * the picture's size changes. reference.py states the same arithmetic in NumPy. */
#ifndef NSVM_FRONT_H
#define NSVM_FRONT_H

#include "histogram.h"
#include "resize.h"

enum { MAX_LEVELS = 8, MAX_DEPTH = 3 };

typedef struct {
    int rows, columns; /* in cells, 4 at least; the plane has 4 * cells + 6 pixels each way */
} Size;

typedef struct {
    Size size;
    int top; /* its first row in the shared grids */
    Plane luma;
    Resize resize;
} Level;

typedef struct {
    /* Set by the owner. */
    const Kernels *kernels;
    Pool *pool;
    const int8_t *tree; /* nodes, root first, level by level */
    int depth, floor, level_count;
    int grain_step; /* rows between grain words; 0 leaves out all but the shape words */
    int cast_limit; /* the most colour cast that is taken out, in 128ths; at most 64 */

    /* The picture: grey, BGR, or Y with U and V. */
    Picture sources[3];
    int planar;

    Level levels[MAX_LEVELS];
    Plane base[3];   /* luma (levels[0]'s), blue, red */
    Plane colour[3]; /* one pixel per descriptor of levels[0] */
    Resize colour_resize[3];
    uint8_t *scratch;
    size_t scratch_bytes; /* per thread */

    /* The levels lie one below another in grids `pitch` wide, so one offset finds a descriptor. */
    int pitch, descriptors, grain_rows, grain_pitch;
    uint8_t *cells;
    uint16_t *shape, *contrast, *energy, *colour_words, *grain;
    int32_t *offsets, *sorted[2];
    uint8_t *children;
    int branch_starts[BRANCHES + 1];
    int mean_luma;

    /* The result: shape per level, contrast per level, colour-shape, colour-contrast, tone, grain.
     */
    WordMap maps[2 * MAX_LEVELS + 4];
    int map_count;
} Front;

/* Call with `sources` set, before each picture. Returns 0 when out of memory. */
int front_prepare(Front *front, const Size *sizes);
void front_free(Front *front);

/* The stages, in order. */
void front_pyramid(Front *front);
void front_cells(Front *front);
void front_words(Front *front);

/* The parts of front_words. */
void find_shape_words(Front *front);
void find_appearance_words(Front *front);

/* The largest sum of a descriptor's bytes at the coarsest level, where noise has averaged out. */
int front_detail(const Front *front);

static inline int front_has_colour(const Front *front) {
    return front->planar || front->sources[0].channels == 3;
}

#endif
