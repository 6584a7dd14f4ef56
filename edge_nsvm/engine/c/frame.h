/* One frame on its way through the stages, and where its buffers lie in the arena.
 *
 * Each stage has a file with two functions: one takes its buffers from the arena, and one does its
 * work. engine.c calls them in order. features/reference.py states the arithmetic in NumPy.
 * Later buffers lie over the pyramid's taps, so no other stage writes while it lays out. */
#ifndef NSVM_FRAME_H
#define NSVM_FRAME_H

#include "model.h"
#include "resize.h"

enum { MAX_THREADS = 64, SCORE_PARTS = 4 };

/* A level's plane has 4 * cells + 6 pixels each way, and covers the whole view. Cell (y, x) pools
 * the 8 x 8 pixels from (4y + 1, 4x + 1) on. Projected block (y, x) is of the 2 x 2 cells from
 * cell (y, x) on, and descriptor (y, x) of the 4 x 4: its centre is pixel (4y + 11, 4x + 11). */
typedef struct {
    int rows, columns; /* in cells, 4 at least */
    int top;           /* its first row in the shared grids */
    Plane luma;
    Resize resize;
} Level;

typedef struct {
    const uint16_t *words;
    int rows, columns;
    ptrdiff_t stride; /* in words */
} WordMap;

/* Only `bins` and `nearest` outlive their stages. */
typedef struct {
    Level level;
    uint8_t *strip, *cells, *bins;
    uint16_t *bands;
    int32_t *energies, nearest; /* the squared distance to the nearest look */
} Layout;

/* The bins that are not empty, in rising order. */
typedef struct {
    uint32_t *bins;
    float *values;
    int count;
} Histogram;

typedef struct {
    nsvm_result result; /* first, so that a result leads to its frame */
    const Model *model;
    const Kernels *kernels;
    nsvm_options options;

    /* Pyramid. `source` is the caller's, and `image` the part of it that the model looks at. */
    Image source, warped, image;
    View view;      /* the model's, less a crop that has become the zone */
    nsvm_zone zone; /* the caller's, or that crop, where the pose has moved it */
    int withheld;   /* the picture does not show it */
    Quad quad;
    Level levels[MAX_LEVELS];
    Plane base[3];   /* luma (levels[0]'s), blue, red; or Y, U, V */
    Plane colour[3]; /* one pixel per descriptor of levels[0]; for a head, per cell */
    Resize colour_resize[3], chroma_resize[2];
    int colour_count;
    uint8_t *strips;
    size_t strip_bytes; /* per worker */

    /* Cells and words. The levels lie one below another in grids `pitch` wide, so one offset
     * finds a position in each. Past a level's own columns a grid holds anything. */
    int pitch, grid_rows, descriptors;
    uint8_t *cells, *projected;
    uint16_t *bands, *shape, *contrast, *energy, *colour_words[3], *lbp;
    int32_t *sorted[2];
    uint8_t *children;
    int branch_starts[BRANCHES + 1];
    int mean_luma;
    int detail; /* the largest sum of a descriptor's cells where noise has averaged out */
    WordMap maps[MAX_MAPS];
    int map_count;

    Layout layout; /* only for a model with looks */

    /* Histogram. What fits lies in `spent`, over the pyramid and the cells. */
    Arena spent;
    Histogram histogram;
    uint32_t *counts;
    int count_pitch; /* per worker */
    struct BlockPlace {
        int first_bin, start, found;
    } * places;

    /* Score and decision. */
    float *scales, *sums, *summary, *evidence;
    nsvm_real *scores, *probabilities, novelty;
    int blank, familiar;

    HeadState head;
} Frame;

INLINE void run_tasks(Frame *frame, nsvm_task task, int count) {
    if (frame->options.threads > 1)
        frame->options.run(frame->options.context, task, frame, count);
    else
        for (int i = 0; i < count; i++)
            task(frame, i, 0);
}

INLINE int has_colour(const Image *image) { return image->count * image->planes[0].channels == 3; }

/* The first is for what outlives its stage, and the second for what does not. */
void nsvm_lay_out_pyramid(Frame *frame, Arena *arena);
void nsvm_lay_out_strips(Frame *frame, Arena *arena);
void nsvm_pyramid(Frame *frame);

void nsvm_lay_out_cells(Frame *frame, Arena *arena);
void nsvm_cells(Frame *frame);
/* Rows `first` to `last` of a level's cells, into a grid that is `pitch` cells wide. */
void nsvm_cell_rows(const Kernels *kernels, const Level *level, int floor, int first, int last,
                    uint16_t *bands, uint8_t *cells, int pitch);
INLINE int band_pitch(const Level *level) { return 4 * round_up(level->columns, 8) + 16; }
/* `bands` holds two rows of sums. */
INLINE int band_values(const Level *level) { return 2 * DIRECTIONS * band_pitch(level); }

/* It writes taps, so it comes before the pyramid's strips. */
void nsvm_lay_out_layout(Frame *frame, Arena *arena);
void nsvm_layout(Frame *frame);

void nsvm_lay_out_shape(Frame *frame, Arena *arena);
void nsvm_shape_words(Frame *frame);

void nsvm_lay_out_appearance(Frame *frame, Arena *arena);
void nsvm_appearance_words(Frame *frame);

void nsvm_lay_out_histogram(Frame *frame, Arena *arena);
void nsvm_histogram(Frame *frame);

void nsvm_lay_out_scores(Frame *frame, Arena *arena);
void nsvm_scores(Frame *frame);
/* Fills the result from `scores` and `familiar`. */
void nsvm_decide(Frame *frame, nsvm_real inverse_temperature);

void nsvm_lay_out_unknown(Frame *frame, Arena *arena);
/* Sets `blank`, `novelty` and `familiar`. */
void nsvm_recognise(Frame *frame);

void nsvm_lay_out_evidence(Frame *frame, Arena *arena);

void nsvm_lay_out_network(Frame *frame, Arena *arena);
/* `cells` are inputs that training kept, or NULL for the frame's own. */
void nsvm_network(Frame *frame, const Picture *cells);

/* These three hand over to the head's own functions, which follow. */
void nsvm_lay_out_head(Frame *frame, const nsvm_zone *zone, Arena *arena);
void nsvm_run_head(Frame *frame);
nsvm_map nsvm_explain_head(const Frame *frame, int class_index);

/* Whether this zone, of a picture of so many pixels, is counted by looking at the whole picture. */
int nsvm_counts_in_frame(const Head *head, float pixels, const nsvm_zone *zone);
/* The caller's threshold for a class, or else the trained one. */
int nsvm_least_output(const Frame *frame, int c);
void nsvm_find_objects(const Frame *frame);
void nsvm_lay_out_objects(Frame *frame, Arena *arena);
void nsvm_locate(Frame *frame);
void nsvm_mark_objects(const Frame *frame);

/* For an anomaly model that aligns its part, `image` becomes the window around that. */
void nsvm_lay_out_alignment(Frame *frame, Arena *arena);
void nsvm_align(Frame *frame);

void nsvm_lay_out_anomaly(Frame *frame, Arena *arena);
void nsvm_inspect(Frame *frame);
void nsvm_mark_anomalies(const Frame *frame, nsvm_map *map);

/* Takes what only the stage being laid out needs, so that the next buffer lies over it. */
INLINE void *borrow(Arena *arena, uint64_t bytes) {
    uint64_t used = arena->used;
    void *buffer = take(arena, bytes);
    arena->used = used;
    return buffer;
}

/* A level's descriptors in one of the shared grids. */
INLINE WordMap level_map(const Frame *frame, const uint16_t *grid, const Level *level) {
    return (WordMap){grid ? grid + level->top * frame->pitch : NULL, level->rows - 3,
                     level->columns - 3, frame->pitch};
}

INLINE int positions_of(const Frame *frame, const Block *block) {
    int positions = 0;
    for (int m = block->first_map; m < block->first_map + block->maps; m++)
        positions += frame->maps[m].rows * frame->maps[m].columns;
    return positions;
}

/* The first of those with the best score. */
INLINE int best_class(const Frame *frame) {
    int best = 0;
    for (int c = 1; c < frame->model->machine.classes; c++)
        best = frame->scores[c] > frame->scores[best] ? c : best;
    return best;
}

#endif
