/* An object has crossed once it has gone from clear of a margin on one side of the line to clear of
 * it on the other. The margin is twice the noise of a centre, and so 1.2% of the picture at the
 * least. Between two crossings it must get 2.5 times as far from the line, on either side, so one
 * that lingers there counts once.
 *
 * For each line a track has four bits. `placed`: it has a side, which is `right` or left.
 * `through`: it last met the line between its ends. `lingers`: it crossed, and has stayed near. */
#include "tracker.h"

INLINE uint32_t with_bit(uint32_t bits, uint32_t bit, int set) {
    return set ? bits | bit : bits & ~bit;
}

/* Stray finds can line up for a few frames, into a track that is far faster than all others. */
static int is_believed(const nsvm_tracker *tracker, const Track *track) {
    float usual = dot(tracker->flow, tracker->flow) + 2 * tracker->spread;
    int is_odd = tracker->spread >= 0 && dot(track->speed, track->speed) > 9 * usual;
    return track->hits >= CONFIRMED + 2 * is_odd;
}

int nsvm_cross(nsvm_tracker *tracker, int index, const nsvm_line *line, uint32_t (*totals)[2],
               int class_count) {
    Point from = point_at(tracker, line->from[0], line->from[1]);
    Point span = minus(point_at(tracker, line->to[0], line->to[1]), from);
    float length = sqrtf(dot(span, span)), margin = 2 * sqrtf(tracker->noise);
    if (index < 0 || index >= NSVM_MAX_LINES || !(length > 0))
        return 0;
    Point rightwards = {-span.y / length, span.x / length}; /* y grows downwards */
    uint32_t bit = (uint32_t)1 << index;
    int crossings = 0;
    for (Track *track = tracker->tracks; track < tracker->tracks + tracker->count; track++) {
        if (track->misses)
            continue;
        float now = dot(minus(track->seen, from), rightwards);
        float before = dot(minus(track->before, from), rightwards);
        int right = now > 0;
        if (right != (before > 0)) {
            Point step = minus(track->seen, track->before);
            float place =
                dot(minus(along(track->before, step, before / (before - now)), from), span);
            track->through = with_bit(track->through, bit, place >= 0 && place <= length * length);
        }
        if (fabsf(now) > 2.5f * margin)
            track->lingers &= ~bit;
        if (fabsf(now) <= margin || track->lingers & bit)
            continue;
        if (!(track->placed & bit))
            track->placed |= bit, track->right = with_bit(track->right, bit, right);
        if (right == !!(track->right & bit) || !is_believed(tracker, track))
            continue;
        track->right ^= bit, track->lingers |= bit;
        if (track->through & bit && track->label >= 0 && track->label < class_count)
            totals[track->label][!right]++, crossings++;
    }
    return crossings;
}
