/* The anomaly head's tables and buffers. training/tasks/anomaly/scoring.py states its arithmetic
 * in NumPy. A score stands for 2 x 2 positions, and maps of them are as wide as the positions. */
#ifndef NSVM_INSPECTOR_H
#define NSVM_INSPECTOR_H

#include "picture.h"
#include "tensors.h"

enum { WHITE_BLOCKS = 3, DISMISSED_CELLS = 10, DISMISSED_PLACES = 9 };

/* A measure's part in the score. Below its knee it counts a quarter. */
typedef struct {
    int32_t knee, weight;
} Weighing;

/* Over a window of 4 x 4 positions, in four parts of this height. */
typedef struct {
    int32_t height;
    Weighing term;
    int32_t shifts[WHITE_BLOCKS];
} Gaussian;

typedef struct {
    int32_t top, left; /* in 65536ths of the picture */
    int32_t radius;    /* the squared distance within which cells match */
} Dismissal;

typedef struct {
    int threshold, turns;
    int left, top, width, height; /* in 4096ths of the longer side; a width of 0 aligns nothing */
} Alignment;

typedef struct {
    int rows, columns, looks, gaussian_count, dismissal_count, limit, margin;
    Weighing network, places;
    Alignment alignment;
    const uint8_t *means, *gains; /* [look][row][column][INPUTS], and the same for all looks */
    const Gaussian *gaussians;
    const int8_t *whitening; /* [Gaussian][block][group of 4 inputs][FILTERS][4] */
    const int32_t *centres;  /* the biases, [Gaussian][block][FILTERS] */
    const uint8_t *trust;    /* [Gaussian][row][column], in 256ths */
    const Dismissal *dismissals;
    const uint8_t *dismissed; /* each one's cells */
    const int32_t *ceilings;  /* each one's highest scores that are forgiven */
} Inspector;

typedef struct {
    Image whole, window; /* before and after the alignment */
    Quad quad;
    int x, y, across, down;  /* the part's centre in 16ths of a pixel, and its axis in 4096ths */
    uint8_t *values, *parts; /* [row][column][INPUTS] */
    uint8_t *row;            /* two rows of that, or one of FILTERS outputs */
    int32_t *terms;          /* one row of INPUTS, and of their sums by fours */
    int32_t *squares, *scores, *measure;
} Inspection;

void nsvm_read_inspector(Tensors *file, Inspector *head);

/* From shares of the whole picture to shares of the window. */
void nsvm_into_window(const Alignment *alignment, const Inspection *state, float place[2]);

#endif
