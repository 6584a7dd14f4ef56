/* What the engine reads of a model file. docs/how-it-works.md lists the tensors. */
#ifndef NSVM_MODEL_H
#define NSVM_MODEL_H

#include "heads.h"
#include "kernels.h"
#include "picture.h"
#include "tensors.h"

enum {
    FORMAT_VERSION = 4,
    MAX_LEVELS = 8,
    MAX_MAPS = 2 * MAX_LEVELS + 4,
    MAX_BLOCKS = 64,
    MAX_BINS = 1 << 20,
    MAX_GRID = 8,
    MAX_CLASSES = 1000,
    MAX_AXES = 48,
    LIMITS = 7,
    HUES = 7,
    CHROMAS = HUES * HUES,
    COLOURS = 3 * CHROMAS,
    CONTRASTS = 8,
    TONES = 7,
    LAYOUT_SIDE = 8,
    LAYOUT_BINS = 4 * LAYOUT_SIDE * LAYOUT_SIDE,
    MAX_LOOKS = 4096
};

/* Each part of a model may be absent, which leaves it all zeros. */
typedef struct {
    int area, level_count;
    const int32_t *scales; /* each level's side, in thousandths of the working size */
    int depth, floor;
    int lbp_step;   /* rows between LBP words; 0 leaves out all but the shape words */
    int cast_limit; /* the most colour cast that is taken out, in 128ths */
    /* With a projection, descriptors have 32 values and nodes have biases. Without, 128. */
    const int8_t *projection, *tree; /* nodes go root first, level by level */
    const int16_t *projection_biases, *tree_biases;
} Features;

/* Counts `word >> shift`, which is below `words`, in each region of a grid over some maps. */
typedef struct {
    int32_t first_map, maps, shift, words, rows, columns;
} Block;

typedef struct {
    int count, bins;
    const Block *blocks;
    const float *shares; /* what each block's values add up to */
} Blocks;

typedef enum { RBF_CHI2, CHI2, INTERSECTION, RBF_EUCLIDEAN } Kernel;

typedef struct {
    int classes;
    Kernel kernel;
    const uint16_t *weights; /* float16 [bin][class], with SCORE_LANES more that can be read */
    const float *scales;
    const void *biases; /* for nsvm_real_at */
    nsvm_real gamma, gain, inverse_temperature;
} Machine;

/* The machine's further vectors, over the layout block. edge_nsvm/models/looks.py describes them. */
typedef struct {
    int count;
    const uint8_t *vectors;        /* [look][LAYOUT_BINS] */
    const float *weights, *biases; /* [look][class] and [class] */
    nsvm_real gamma, word_share;
} Looks;

/* edge_nsvm/models/novelty.py describes these tables. */
typedef struct {
    int slot_count, axis_count, prototype_count, least_detail;
    const uint16_t *slots;                     /* [bin]; from slot_count on means none */
    const float *gains, *centre, *outlier_axis; /* [slot]; the last may be NULL */
    const float *axes;                         /* [slot][axis] */
    const float *shrink;                       /* [axis] */
    const float *points;                       /* [axis][prototype] */
    const float *residuals, *reaches;          /* [prototype] */
    const float *limits, *leads;               /* [LIMITS]; the last may be NULL */
    nsvm_real score_weight;
} Known;

typedef struct {
    int class_count;
    const char *names; /* each ends with a 0 */
    View view;
    const nsvm_reference *reference;
    const int32_t *blank_greys; /* the least and the most at which a blank picture is judged */
    Features features;
    Blocks blocks;
    Machine machine;
    Looks looks;
    Known known;
    Head head; /* in place of the words and all after them */
} Model;

/* As nsvm_open, but for any parts of a model, as training has them. A frame then goes as far as
 * they reach. Without features, the maps of words come from the caller. */
nsvm_status nsvm_open_parts(Model *model, const void *bytes, size_t size);

/* Shape by level; then, with `lbp_step`, contrast by level, colour-shape, colour-contrast, tone
 * and LBP. */
INLINE int map_count(const Features *features) {
    return features->lbp_step ? 2 * features->level_count + 4 : features->level_count;
}

INLINE Term term_of(const Machine *machine) {
    return machine->kernel == INTERSECTION    ? TERM_INTERSECTION
           : machine->kernel == RBF_EUCLIDEAN ? TERM_PRODUCT
                                              : TERM_CHI2;
}

INLINE int block_bins(const Block *block) { return block->words * block->rows * block->columns; }
INLINE int nodes_above(int level) { return ((1 << 4 * level) - 1) / (BRANCHES - 1); }

#endif
