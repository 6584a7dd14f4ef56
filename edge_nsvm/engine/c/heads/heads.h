/* The locate and anomaly heads: what they read of a model, and their part of a frame.
 *
 * Both stand on one small int8 network over the first level's cells and colour. Its positions are
 * 2 cells apart: position (y, x) is centred on pixel (8y + 7, 8x + 7) of the level.
 * tests/engine/network_reference.py states the arithmetic in NumPy. */
#ifndef NSVM_HEADS_H
#define NSVM_HEADS_H

#include "inspector.h"
#include "kernels.h"

enum {
    INPUTS = 12, /* bytes a cell: 8 directions, luma, blue, red and a 0 */
    MAX_HIDDEN = 6,
    MAX_DILATION = 16,
    MAX_COUNTED = 96,
    MAX_RADIUS = 64,
    MAX_UNIT = 1 << 22,
    FAINTEST = 41, /* lower outputs are background, which would else add up to objects */
    EVEN_ODDS = 64 /* an output is EVEN_ODDS + 8 * logit */
};

typedef struct {
    int hidden, outputs; /* 3 x 3 layers; and 0 outputs in a model that only gives its inputs */
    const int32_t *dilations; /* [hidden] */
    const int32_t *shifts;    /* the first layer's, the hidden ones', and the last's */
    const int8_t *weights;    /* each layer's [group of 4 inputs][FILTERS][4] */
    const int32_t *biases;    /* each layer's [FILTERS] */
} Network;

/* An object is a peak of at least `threshold`, with none higher within the radii, in positions. */
typedef struct {
    int32_t threshold, across, down;
} Peak;

typedef struct {
    nsvm_head kind;
    Network network;
    /* Locate. */
    const Peak *peaks;    /* [output] */
    const int32_t *units; /* NULL, or [output]: the mass of one object, or 0 for peaks */
    int taught_zones, photo_pixels;
    /* Anomaly. */
    int brightness;
    Inspector inspector;
} Head;

typedef struct {
    int rows, columns;  /* of positions */
    int border;         /* of zeros, around each hidden layer */
    uint8_t *inputs;    /* [cell row][cell column][INPUTS] */
    uint8_t *layers[2]; /* the hidden layers take turns */
    uint8_t *outputs;   /* [block of FILTERS outputs][row][column][FILTERS] */
    int layer;          /* the one being computed */
    Inspection inspection;
    nsvm_zone zone; /* the caller's, or the whole picture */
    /* Locate. */
    uint8_t *found;   /* [output][row][column]: an object's confidence as an output, or 0 */
    uint8_t *residue; /* [row][column] of one class, and then the highest of each row */
    int *counts, *masses;
    nsvm_object *objects;
    float pixels;      /* of the caller's picture */
    int zoned, unseen; /* only `asked` was looked at; and what was looked at gives no verdict */
    nsvm_zone asked;   /* as it was drawn, before any pose */
    nsvm_zone shown;   /* what the map of the objects covers */
    float *outline;    /* the polygon that the result counts in */
    int corners;       /* its number of them, or 0 for all that was looked at */
} HeadState;

/* Leaves `head` all zeros for a model that classifies. */
void nsvm_read_head(Tensors *file, int class_count, Head *head);

INLINE int output_blocks(const Network *network) {
    return (network->outputs + FILTERS - 1) / FILTERS;
}

/* A class's first output. The next position's lies FILTERS further on. */
INLINE const uint8_t *outputs_of(const HeadState *state, int c) {
    return state->outputs + c % FILTERS + c / FILTERS * state->rows * state->columns * FILTERS;
}

/* -1 beyond the edge. */
INLINE int output_at(const HeadState *state, int c, int y, int x) {
    if (y < 0 || y >= state->rows || x < 0 || x >= state->columns)
        return -1;
    return outputs_of(state, c)[(y * state->columns + x) * FILTERS];
}

INLINE nsvm_real output_probability(int output) {
    return 1 / (1 + REAL(exp, (nsvm_real)(EVEN_ODDS - output) / 8));
}

/* Layers from `hidden` + 1 on are the blocks of the last. */
INLINE int weights_before(const Network *network, int layer) {
    int hidden = clamp_int(layer - 1, 0, network->hidden), last = max_int(layer - 1 - hidden, 0);
    return ((layer ? 4 * INPUTS : 0) + (9 * hidden + last) * FILTERS) * FILTERS;
}

#endif
