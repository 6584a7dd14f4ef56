/* Zones of any shape, for counting. Corners are x and y in turn, as shares of the picture. */
#include "picture.h"

enum { WHOLE = 1 << 24 };

nsvm_zone nsvm_zone_around(const float *corners, int count) {
    nsvm_zone zone = {{{0}}};
    if (count == 4) {
        memcpy(zone.corners, corners, sizeof zone.corners);
        if (nsvm_zone_is_sound(&zone))
            return zone;
    }
    if (count < 3 || count > NSVM_MAX_CORNERS)
        return zone;
    float low[2] = {1, 1}, high[2] = {0, 0};
    for (int i = 0; i < 2 * count; i++) {
        if (!(corners[i] >= 0 && corners[i] <= 1.000001f))
            return (nsvm_zone){{{0}}};
        low[i % 2] = corners[i] < low[i % 2] ? corners[i] : low[i % 2];
        high[i % 2] = corners[i] > high[i % 2] ? corners[i] : high[i % 2];
    }
    return (nsvm_zone){
        {{low[0], low[1]}, {high[0], low[1]}, {high[0], high[1]}, {low[0], high[1]}}};
}

static int32_t fixed(float share) {
    return (int32_t)((share < -1 ? -1 : share < 2 ? share : 2) * WHOLE);
}

/* The even-odd rule, in exact integers. A side is tested from its upper end whichever way it runs,
 * so a point on the border of two zones lies in just one: the lower, or that on the right. */
int nsvm_polygon_holds(const float *corners, int count, float share_x, float share_y) {
    int32_t x = min_int(fixed(share_x), WHOLE - 1), y = min_int(fixed(share_y), WHOLE - 1);
    int inside = 0;
    for (int i = 0, j = count - 1; i < count; j = i++) {
        int falling = corners[2 * j + 1] < corners[2 * i + 1];
        const float *upper = corners + 2 * (falling ? j : i),
                    *lower = corners + 2 * (falling ? i : j);
        int32_t top = fixed(upper[1]), bottom = fixed(lower[1]), start = fixed(upper[0]);
        if (top <= y && y < bottom)
            inside ^= (int64_t)(x - start) * (bottom - top) <
                      (int64_t)(y - top) * (fixed(lower[0]) - start);
    }
    return inside;
}
