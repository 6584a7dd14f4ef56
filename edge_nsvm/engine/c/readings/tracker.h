/* What the tracker knows of each object. Lengths are in sides of a square of the picture's area. */
#ifndef NSVM_TRACKER_H
#define NSVM_TRACKER_H

#include "base.h"
#include "nsvm_readings.h"

enum { CONFIRMED = 3, STAYS = 4 };

typedef struct {
    float x, y;
} Point;

typedef struct {
    int64_t born_ms, seen_ms;
    struct {
        int32_t area;
        uint32_t since_ms, last_ms; /* after born_ms, and last_ms is 0 where the place is free */
    } stays[STAYS];
    Point at, speed;
    float pp, pv, vv;     /* the covariance of place and speed, the same along both axes */
    Point before, seen;   /* where it was in its last two sightings */
    uint32_t previous_ms; /* the earlier of those sightings, counted as the stays are */
    uint32_t id;
    int label, votes, hits, misses, ended;
    /* A bit for each line. See crossings.c. */
    uint32_t placed, right, through, lingers;
    /* For the assignment. */
    float doubt, price, distance;
    int object, reached_from, done;
    int track_of_object; /* of the frame's object that has this track's index, or -1 */
} Track;

struct nsvm_tracker {
    int64_t time_ms;
    int capacity, count, objects;
    uint32_t next_id;
    float stretch; /* x is a share of the width times this, and y one of the height over it */
    float noise;   /* the variance of a found centre */
    Point flow;    /* the mean speed of all objects, and their variance about it */
    float spread;
    Track tracks[];
};

INLINE Point minus(Point a, Point b) { return (Point){a.x - b.x, a.y - b.y}; }
INLINE Point along(Point a, Point b, float t) { return (Point){a.x + t * b.x, a.y + t * b.y}; }
INLINE float dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
INLINE float apart_squared(Point a, Point b) { return dot(minus(a, b), minus(a, b)); }
INLINE float bounded(float x, float low, float high) { return x > low ? x < high ? x : high : low; }
INLINE Point point_at(const nsvm_tracker *tracker, float x, float y) {
    return (Point){x * tracker->stretch, y / tracker->stretch};
}

#endif
