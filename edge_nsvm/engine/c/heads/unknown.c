/* Whether a frame is like the pictures taught. edge_nsvm/models/novelty.py describes the method.
 * Sums run across lanes that never mix, so they vectorise without changing their order. */
#include "frame.h"

void nsvm_lay_out_unknown(Frame *frame, Arena *arena) {
    const Known *known = &frame->model->known;
    frame->summary = borrow(arena, (known->slot_count + known->prototype_count) * sizeof(float));
}

/* Moves `point` along the axes by the offsets of some slots. */
INLINE void add_slots(const float *offsets, int slots, const float *axes, ptrdiff_t count,
                      float *restrict point) {
    for (ptrdiff_t axis = 0; axis < count; axis++) {
        float sum = 0;
        EACH_OF_8(slot, if (slot < slots) sum += offsets[slot] * axes[slot * count + axis])
        point[axis] += sum;
    }
}

INLINE void add_squares(const float *points, const float *point, int axes, ptrdiff_t count,
                        float *restrict distances) {
    for (ptrdiff_t p = 0; p < count; p++)
        UNROLL for (int axis = 0; axis < axes; axis++) {
            float gap = point[axis] - points[axis * count + p];
            distances[p] += gap * gap;
        }
}

INLINE float dot(const float *a, const float *b, int count) {
    float lanes[8] = {0}, sum = 0;
    for (; count >= 8; count -= 8, a += 8, b += 8) {
        EACH_OF_8(k, lanes[k] += a[k] * b[k])
        KEEP(a); /* or GCC vectorises over the passes, by transposing */
    }
    while (count--)
        sum += a[count] * b[count];
    EACH_OF_8(k, sum += lanes[k])
    return sum;
}

VECTORISED static float novelty_of(const Known *known, const Histogram *histogram,
                                   float *restrict summary) {
    memset(summary, 0, known->slot_count * sizeof *summary);
    for (int i = 0; i < histogram->count; i++) {
        int slot = known->slots[histogram->bins[i]];
        if (slot < known->slot_count)
            summary[slot] += histogram->values[i];
    }
    for (int slot = 0; slot < known->slot_count; slot++)
        summary[slot] = sqrtf(summary[slot]) * known->gains[slot] - known->centre[slot];
    float point[MAX_AXES] = {0};
    int slot = 0, axes = known->axis_count;
    for (; slot + 8 <= known->slot_count; slot += 8)
        add_slots(summary + slot, 8, known->axes + slot * axes, axes, point);
    for (; slot < known->slot_count; slot++)
        add_slots(summary + slot, 1, known->axes + slot * axes, axes, point);
    float residual = dot(summary, summary, known->slot_count);
    float outward = known->outlier_axis ? dot(summary, known->outlier_axis, known->slot_count) : 0;
    int count = known->prototype_count;
    float *restrict distances = summary + known->slot_count;
    memcpy(distances, known->residuals, count * sizeof *distances);
    for (int axis = 0; axis < known->axis_count; axis++) {
        residual -= point[axis] * point[axis];
        point[axis] *= known->shrink[axis];
    }
    int axis = 0;
    for (; axis + 4 <= known->axis_count; axis += 4)
        add_squares(known->points + axis * count, point + axis, 4, count, distances);
    for (; axis < known->axis_count; axis++)
        add_squares(known->points + axis * count, point + axis, 1, count, distances);
    for (int p = 0; p < count; p++)
        distances[p] = (distances[p] + residual) / known->reaches[p];
    float least = INFINITY;
    for (int p = 0; p < count; p++)
        least = distances[p] < least ? distances[p] : least;
    /* Near exp(outward), in operations that round alike on every CPU. */
    float root = sqrtf(1 + outward * outward / 4) + outward / 2;
    return least * root * root;
}

/* For x from 1 to 10. Some C libraries' logf needs double precision, so a float's is the series
 * of 2 atanh z, at the eighth root. */
static nsvm_real logarithm(nsvm_real x) {
    if (!REAL_IS_FLOAT)
        return REAL(log, x);
    float root = sqrtf(sqrtf(sqrtf((float)x))), z = (root - 1) / (root + 1), zz = z * z;
    return (nsvm_real)(16 * z * (1 + zz * (1.0f / 3 + zz * (1.0f / 5 + zz / 7))));
}

/* A limit, where `share` of the taught pictures may be unknown: linear in its logarithm. */
static nsvm_real at_share(const float *limits, nsvm_real share) {
    static const short thousandths[LIMITS] = {1, 10, 20, 50, 100, 200, 500};
    int above = 1;
    while (above < LIMITS - 1 && 1000 * share > thousandths[above])
        above++;
    nsvm_real low = thousandths[above - 1], high = thousandths[above];
    nsvm_real along =
        1000 * share > low ? logarithm(1000 * share / low) / logarithm(high / low) : 0;
    nsvm_real first = (nsvm_real)limits[above - 1];
    return first + along * ((nsvm_real)limits[above] - first);
}

void nsvm_recognise(Frame *frame) {
    const Known *known = &frame->model->known;
    frame->blank = frame->detail < known->least_detail;
    frame->familiar = !frame->blank;
    if (frame->options.unknown <= 0)
        return;
    frame->novelty = (nsvm_real)novelty_of(known, &frame->histogram, frame->summary);
    if (frame->scores) {
        int nearest = best_class(frame);
        nsvm_real best = frame->scores[nearest], second = frame->scores[!nearest];
        for (int c = 0; c < frame->model->machine.classes; c++)
            second = c != nearest && frame->scores[c] > second ? frame->scores[c] : second;
        /* Margins are at 1 and -1. Far past those, a score tells nothing more. */
        frame->novelty *= REAL(exp, -known->score_weight * (best < -2 ? -2 : best > 2 ? 2 : best));
        const Looks *looks = &frame->model->looks;
        if (frame->layout.bins)
            frame->novelty *= looks->gamma * (nsvm_real)frame->layout.nearest +
                              looks->word_share * looks->word_share * looks->word_share;
        if (known->leads)
            frame->familiar &= best - second >= at_share(known->leads, frame->options.unknown);
    }
    frame->familiar &= frame->novelty <= at_share(known->limits, frame->options.unknown);
}
