/* From pixels to descriptors. These loops are shaped for the compiler's vectoriser (16-bit lanes,
 * no branches).
 *
 * They follow Lowe's SIFT with two approximations. The Gaussian window is constant over a cell, as
 * in VLFeat's flat window. A gradient's two shares come from a piecewise-linear formula rather than
 * from atan2, to within 1.5% of its length. */
#include "sift.h"

/* With no vector unit, GCC 12 packs two lanes of high_half() in one register and multiplies them
 * as a single number. */
#if !defined(__SSE2__) && !defined(__ARM_NEON) && !defined(__clang__)
#pragma GCC optimize("no-tree-vectorize")
#endif

#include <math.h>
#include <string.h>

enum { IN_FLIGHT = 8 }; /* descriptors normalised together, so that their square roots overlap */

/* The window's mean over a cell (sigma is 2 cells), in 65536ths. The largest is 1/4, so a weighted
 * cell's directions add up to 11,540 at most, and a descriptor's squares to under 2^31. */
#define CELL(weight) weight, weight, weight, weight, weight, weight, weight, weight
#define OUTER_ROW CELL(10311), CELL(12998), CELL(12998), CELL(10311)
#define INNER_ROW CELL(12998), CELL(16384), CELL(16384), CELL(12998)
static const uint16_t window[PART] = {OUTER_ROW, INNER_ROW, INNER_ROW, OUTER_ROW};

INLINE int16_t least(int16_t a, int16_t b) { return a < b ? a : b; }
INLINE int16_t most(int16_t a, int16_t b) { return a > b ? a : b; }
INLINE uint16_t high_half(uint16_t a, uint16_t b) { return (uint32_t)a * b >> 16; }

CLONED void mix_planes(uint8_t *planes, int count, const int32_t matrix[3][4]) {
    int32_t m[3][4];
    memcpy(m, matrix, sizeof m);
    _Pragma("GCC ivdep") for (ptrdiff_t i = 0; i < count; i++) {
        int a = planes[i], b = planes[count + i], c = planes[2 * (ptrdiff_t)count + i];
        UNROLL for (int k = 0; k < 3; k++) {
            int value = (m[k][0] * a + m[k][1] * b + m[k][2] * c + m[k][3]) >> 8;
            planes[(ptrdiff_t)k * count + i] = value < 0 ? 0 : value > 255 ? 255 : value;
        }
    }
}

/* Shares the gradients of row 1, from column 1 on, between the nearest axis and the nearest
 * diagonal, in eighths of a grey level. Sides a >= b split exactly into a - b and b * sqrt(2);
 * taking `excess` from both makes them linear in the angle, and their sum the gradient's length. */
INLINE void split_row(const uint8_t *restrict pixels, ptrdiff_t stride, int count,
                      uint16_t *restrict shares) {
    for (ptrdiff_t x = 0; x < count; x++) {
        int16_t gx = pixels[stride + x + 2] - pixels[stride + x];
        int16_t gy = pixels[2 * stride + x + 1] - pixels[x + 1];
        int16_t across = most(gx, -gx), down = most(gy, -gy);
        int16_t a = most(across, down), b = least(across, down);
        int16_t excess = least(least(b, a - b), (uint16_t)(a * 85) >> 8);
        uint16_t axis = 8 * (a - b) - excess, diagonal = ((uint16_t)(b * 181) >> 4) - excess;
        int16_t left = gx >> 15, up = gy >> 15, steep = (int16_t)(across - down) >> 15;
        uint16_t *share = shares + DIRECTIONS * x;
        share[0] = axis & ~steep & ~left;
        share[1] = diagonal & ~left & ~up;
        share[2] = axis & steep & ~up;
        share[3] = diagonal & left & ~up;
        share[4] = axis & ~steep & left;
        share[5] = diagonal & left & up;
        share[6] = axis & steep & up;
        share[7] = diagonal & ~left & up;
    }
}

/* The triangle 1 2 3 4 3 2 1. A share is at most 2,884, so 16 of them fit. */
INLINE void pool(const uint16_t *const in[POOLED_ROWS], int count, int shift,
                 uint16_t *restrict out) {
    for (int i = 0; i < count; i++) {
        uint16_t inner = in[2][i] + in[3][i] + in[4][i], middle = inner + in[1][i] + in[5][i];
        uint16_t sum = in[3][i] + inner + middle + middle + in[0][i] + in[6][i];
        out[i] = (uint16_t)(sum + (1 << shift >> 1)) >> shift;
    }
}

/* The square root of an integer this small rounds to a double without reaching the next one. */
INLINE int norm_of(const int16_t *values) {
    int32_t squares = 0;
    for (int i = 0; i < PART; i++)
        squares += values[i] * values[i];
    return (int)sqrt(squares);
}

/* Normalise, clamp at 0.2, normalise. Clamping at a fifth of the norm spares the first division. */
INLINE int normalise(int16_t values[][PART], int count, int least_norm, uint8_t *descriptors,
                     ptrdiff_t stride) {
    int norms[IN_FLIGHT], strongest = 0;
    for (int k = 0; k < count; k++) {
        for (int i = 0; i < PART; i++)
            values[k][i] = high_half(values[k][i], window[i]);
        norms[k] = norm_of(values[k]);
    }
    for (int k = 0; k < count; k++) {
        int16_t limit = norms[k] < least_norm ? 0 : (norms[k] + 2) / 5;
        strongest = norms[k] > strongest ? norms[k] : strongest;
        for (int i = 0; i < PART; i++)
            values[k][i] = least(values[k][i], limit);
        norms[k] = norm_of(values[k]) + 1;
    }
    for (int k = 0; k < count; k++) {
        /* Values and norm are lifted to 16 full bits, which keeps the gain within 16 too. */
        volatile uint16_t opaque = 1 << (__builtin_clz(norms[k]) - 16);
        uint16_t lift = opaque; /* or GCC makes a 32-bit shift of the product */
        opaque = ((uint32_t)UNIT << 22) / (uint32_t)(norms[k] * lift);
        uint16_t gain = opaque;
        uint8_t *restrict descriptor = descriptors + k * stride;
        for (int i = 0; i < PART; i++) {
            uint16_t scaled = high_half((uint16_t)values[k][i] * lift, gain) + 32;
            descriptor[i] = least(scaled >> 6, BYTE_MAX);
        }
    }
    return strongest;
}

/* The step and the cells' side share no factor, so there is a cell at every pixel. Two rings keep
 * just the rows of shares that a row of cells needs, and the rows of cells that a descriptor does.
 */
CLONED int describe_plane(const uint8_t *pixels, int height, int width, int least_norm,
                          uint8_t *descriptors, ptrdiff_t stride, uint16_t *scratch) {
    int pitch = DIRECTIONS * width, columns = (width - PATCH) / STEP + 1;
    uint16_t *shares = scratch, *cells = shares + POOLED_ROWS * pitch;
    uint16_t *line = cells + CELL_ROWS * pitch;
    int strongest = 0;
    for (int y = 0; y < height - 2; y++) {
        split_row(pixels + (ptrdiff_t)y * width, width, width - 2,
                  shares + y % POOLED_ROWS * pitch);
        int row = y - (POOLED_ROWS - 1), top = row - (CELL_ROWS - 1);
        if (row < 0)
            continue;
        const uint16_t *down[POOLED_ROWS], *across[POOLED_ROWS];
        for (int i = 0; i < POOLED_ROWS; i++) {
            down[i] = shares + (row + i) % POOLED_ROWS * pitch;
            across[i] = line + DIRECTIONS * i;
        }
        pool(down, DIRECTIONS * (width - 2), 4, line);
        pool(across, DIRECTIONS * (width - 8), 0, cells + row % CELL_ROWS * pitch);
        if (top < 0 || top % STEP)
            continue;
        for (int x = 0; x < columns; x += IN_FLIGHT) {
            int count = least(IN_FLIGHT, columns - x);
            _Alignas(64) int16_t values[IN_FLIGHT][PART];
            for (int i = 0; i < 4; i++) {
                const uint16_t *from = cells + (top + CELL_SIDE * i) % CELL_ROWS * pitch;
                for (int k = 0; k < count; k++)
                    UNROLL for (int j = 0; j < 4; j++)
                        memcpy(values[k] + DIRECTIONS * (4 * i + j),
                               from + DIRECTIONS * (STEP * (x + k) + CELL_SIDE * j),
                               DIRECTIONS * sizeof *from);
            }
            int norm = normalise(values, count, least_norm, descriptors, stride);
            strongest = norm > strongest ? norm : strongest;
            descriptors += count * stride;
        }
    }
    return strongest;
}
