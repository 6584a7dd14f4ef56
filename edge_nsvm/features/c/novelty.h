/* How far a histogram lies from the photos taught. edge_nsvm/models/novelty.py describes the tables. */
#ifndef NSVM_NOVELTY_H
#define NSVM_NOVELTY_H

#include "histogram.h"

enum { NOVELTY_AXES = 48 };

typedef struct {
    int slot_count, prototype_count;
    const uint16_t *slots;            /* [bin], at most slot_count, which means none */
    const float *gains;               /* [slot] */
    const float *centre;              /* [slot] */
    const float *axes;                /* [slot][NOVELTY_AXES] */
    const float *shrink;              /* [NOVELTY_AXES] */
    const float *points;              /* [NOVELTY_AXES][prototype] */
    const float *residuals, *reaches; /* [prototype] */
    const float *strangeness;         /* [slot] */
    float *scratch;                   /* slot_count + 1 + prototype_count */
} Novelty;

float novelty_of(const Novelty *novelty, const Histogram *histogram);

#endif
