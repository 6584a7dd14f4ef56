/* Answers made from many results: objects across a line, their time in an area, a meter's number.
 *
 * As in nsvm.h, the caller owns all memory, and passes in the time. No state holds a pointer, so it
 * may be copied, or kept through a deep sleep. */
#ifndef NSVM_READINGS_H
#define NSVM_READINGS_H

#include "nsvm.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { NSVM_MAX_LINES = 32, NSVM_MAX_DIGITS = 12 };

typedef struct nsvm_tracker nsvm_tracker;

/* `capacity` is the most objects that are followed at once, those out of sight included. `memory`
 * has nsvm_tracker_size bytes, at a multiple of 8. Identities count up from `first_id`. */
size_t nsvm_tracker_size(int capacity);
nsvm_tracker *nsvm_tracker_start(void *memory, int capacity, uint32_t first_id);

/* Call it for each frame, also one with no objects. `aspect` is its width over its height. `ids`
 * gets each object's identity, or 0 where there is no room to follow it. */
void nsvm_track(nsvm_tracker *tracker, const nsvm_object *objects, int count, float aspect,
                int64_t time_ms, uint32_t *ids);

/* x and y as shares of the picture. "In" is to the right of someone who walks from `from`. */
typedef struct {
    float from[2], to[2];
} nsvm_line;

/* After nsvm_track, for each line: adds that frame's crossings to totals[class][0] (in) and
 * totals[class][1] (out), and returns their number. `index` tells the lines apart, from 0. */
int nsvm_cross(nsvm_tracker *tracker, int index, const nsvm_line *line, uint32_t (*totals)[2],
               int class_count);

/* After nsvm_track, for each of its objects that lies in an area: how long it has been there. An
 * object may be in four areas at once, and `area` is any number that tells them apart. */
int64_t nsvm_stay_ms(nsvm_tracker *tracker, int object, int area);

typedef struct {
    int digits;     /* 1 to NSVM_MAX_DIGITS */
    int increasing; /* it only rises, and after all nines starts again at zero */
    float max_rate; /* steps of the last digit in a minute, or 0 for no limit */
} nsvm_number_rules;

/* Start with all zeros. To outlast a power cut, store `value` and `trusted_ms`, and set them again.
 */
typedef struct {
    int64_t value; /* the digits, with no decimal point */
    int known;
    int trusted_ms; /* how long the digits must disagree to overturn it, up to NSVM_FULL_TRUST */
    /* The rest is the engine's own. */
    int64_t time_ms, period_ms, changed_ms, agreed_ms, pending, rival, rival_ms;
    int rival_frames, rival_gap, trusted_frames, unseen_frames, blind_frames, unclocked;
    float pace, step, evidence[NSVM_MAX_DIGITS][10];
    signed char excused[NSVM_MAX_DIGITS];
} nsvm_number;

enum { NSVM_FULL_TRUST = 300000, NSVM_NO_TIME = -1 };

/* `probabilities` has a row for each digit, the most significant first, which is all zeros where
 * the digit is out of view. What a row lacks of 1 is the chance that it shows no digit. A photo has
 * NSVM_NO_TIME. Returns 1 if `value` is new. */
int nsvm_read_number(nsvm_number *number, const nsvm_number_rules *rules,
                     const float (*probabilities)[10], int64_t time_ms);

/* Digits that are misread at this moment do not count against the value for as long as they are. */
void nsvm_set_number(nsvm_number *number, const nsvm_number_rules *rules, int64_t value,
                     int trusted_ms);

#ifdef __cplusplus
}
#endif
#endif
