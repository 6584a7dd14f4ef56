/* Sums run across lanes that never mix, so they vectorise without changing their order. */
#include "novelty.h"

#include <math.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx2", "default")))
#endif
float novelty_of(const Novelty *novelty, const Histogram *histogram) {
    float *restrict summary = novelty->scratch;
    memset(summary, 0, (novelty->slot_count + 1) * sizeof *summary);
    for (int i = 0; i < histogram->count; i++) {
        int slot = novelty->slots[histogram->bins[i]];
        if (slot < novelty->slot_count)
            summary[slot] += histogram->values[i];
    }
    float point[NOVELTY_AXES] = {0}, residual = 0, strangeness = 0;
    for (int slot = 0; slot < novelty->slot_count; slot++) {
        float offset = sqrtf(summary[slot]) * novelty->gains[slot] - novelty->centre[slot];
        const float *axes = novelty->axes + slot * NOVELTY_AXES;
        residual += offset * offset;
        strangeness += offset * novelty->strangeness[slot];
        for (int axis = 0; axis < NOVELTY_AXES; axis++)
            point[axis] += offset * axes[axis];
    }
    int count = novelty->prototype_count;
    float *restrict distances = novelty->scratch + novelty->slot_count + 1;
    memcpy(distances, novelty->residuals, count * sizeof *distances);
    for (int axis = 0; axis < NOVELTY_AXES; axis++) {
        const float *points = novelty->points + axis * count;
        float at = point[axis] * novelty->shrink[axis];
        residual -= point[axis] * point[axis];
        for (int p = 0; p < count; p++)
            distances[p] += (at - points[p]) * (at - points[p]);
    }
    float least = INFINITY;
    for (int p = 0; p < count; p++) {
        float distance = (distances[p] + residual) / novelty->reaches[p];
        least = distance < least ? distance : least;
    }
    /* Near exp(strangeness), in operations that round alike on every CPU. */
    float root = sqrtf(1 + strangeness * strangeness / 4) + strangeness / 2;
    return least * root * root;
}
