/* For each mask of 8 bits, the places of those that are set, a byte each. */
#ifndef NSVM_SET_BITS_H
#define NSVM_SET_BITS_H

#include <stdint.h>

#define ONES(mask) (((mask)*0x08040201ULL >> 3 & 0x11111111) % 15)
#define PLACE(mask, bit) (((mask) >> bit & 1ULL) * bit << 8 * ONES((mask) & ((1 << bit) - 1)))
#define PLACES_1(m)                                                                                \
    PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) | PLACE(m, 7)
#define PLACES_4(m) PLACES_1(m), PLACES_1(m + 1), PLACES_1(m + 2), PLACES_1(m + 3)
#define PLACES_16(m) PLACES_4(m), PLACES_4(m + 4), PLACES_4(m + 8), PLACES_4(m + 12)
#define PLACES_64(m) PLACES_16(m), PLACES_16(m + 16), PLACES_16(m + 32), PLACES_16(m + 48)
static const uint64_t SET_BITS[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128), PLACES_64(192)};

#endif
