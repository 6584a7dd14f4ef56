/* Whether a picture shows anything, whatever its grey and its noise.
 *
 * It is an analysis of variance at each of up to 12 x 10 sites. A site is 4 x 4 blocks of 4 x 4
 * samples. Noise makes blocks differ no more than neighbouring samples foretell, and shading is
 * taken out as a quadratic. Rows and columns are tested too, for
 * brushed and woven surfaces. Sites are visited in a scattered order, so most pictures need only a
 * few. */
#include "scene.h"

enum {
    SIDE = 16,
    LEAST_SITE_PIXELS = 80, /* so that samples are far enough apart to have noise of their own */
    RATIO = 4,              /* of the variance between blocks to what noise would give */
    FLOOR = 150,            /* in 256ths of a squared level: above a codec's banding */
    BANDING = 700,          /* the same, for the lines that a sensor draws in the dark */
    BOLD = 12,              /* levels of standard deviation: more than smoothed noise has */
    SCATTER = 37            /* a prime that divides no count of sites */
};

INLINE int luma_at(const Picture *plane, const uint8_t *at) {
    return (sample_at(plane, at, 0) + 2 * sample_at(plane, at, 1) + sample_at(plane, at, 2) + 2) /
           4;
}

/* A pattern finer than the blocks, or a small object, differs from noise in that most pixels are
 * like their neighbours. For noise, the variance is 0.8 times the square of their mean step. */
static int is_pattern(const Picture *plane, const int *xs, const int *ys, int32_t variance) {
    int32_t steps = 0;
    if (variance < BOLD * BOLD)
        return 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        int x = xs[i % SIDE], y = ys[i / SIDE];
        const uint8_t *at = plane->data + y * plane->row_stride + x * plane->pixel_stride;
        ptrdiff_t back = i % 2 ? (x > 0) * plane->pixel_stride : (y > 0) * plane->row_stride;
        steps += abs(luma_at(plane, at) - luma_at(plane, at - back));
    }
    steps /= SIDE;
    return SIDE * SIDE * variance > 4 * steps * steps;
}

/* The variance of the sums of rows or columns, by second differences, which shading lacks. */
static int32_t streaks(const int32_t *sums) {
    int32_t squares = 0;
    for (int i = 1; i < SIDE - 1; i++) {
        int32_t bend = sums[i - 1] - 2 * sums[i] + sums[i + 1];
        squares += bend * bend;
    }
    return squares / (6 * (SIDE - 2));
}

/* 0, 1, or 2 for what is beyond chance. */
static int shows_detail(const Picture *plane, const int *xs, const int *ys, int *total) {
    int32_t sums[4][4] = {{0}}, rows[SIDE] = {0}, columns[SIDE] = {0}, within = 0, noise = 0;
    int above[SIDE] = {0};
    for (int y = 0; y < SIDE; y++) {
        const uint8_t *row = plane->data + ys[y] * plane->row_stride;
        for (int x = 0, left = 0; x < SIDE; x++) {
            int value = luma_at(plane, row + xs[x] * plane->pixel_stride);
            int step = value - above[x]; /* its change to the right is free of slopes and streaks */
            noise += x && y ? (step - left) * (step - left) : 0;
            left = step, above[x] = value;
            rows[y] += value, columns[x] += value;
            sums[y / 4][x / 4] += value, within += SIDE * value * value;
        }
    }
    int64_t squares = 0, all = 0, shading[5] = {0};
    for (int i = 0; i < 16; i++) {
        int32_t sum = sums[i / 4][i % 4];
        squares += sum * sum, within -= sum * sum, all += sum;
        int x = 2 * (i % 4) - 3, y = 2 * (i / 4) - 3;
        const int terms[5] = {x, y, (x * x - 5) / 4, (y * y - 5) / 4, x * y};
        for (int k = 0; k < 5; k++)
            shading[k] += terms[k] * sum;
    }
    *total = (int)all;
    static const int norms[5] = {80, 80, 16, 16, 400};
    int64_t between = squares - all * all / 16;
    for (int k = 0; k < 5; k++)
        between -= shading[k] * shading[k] / norms[k];
    /* All are variances of a sum of 16 samples. That between blocks has 10 degrees of freedom. */
    int64_t chance = RATIO * (noise / 225 * 4) + FLOOR;
    int64_t most =
        max_int((int)(between / 10), max_int(streaks(rows), streaks(columns)) * 4 / 5 - BANDING);
    if (most > chance)
        return 1 + (most > 2 * chance);
    return 2 * is_pattern(plane, xs, ys, within / (240 * SIDE));
}

int nsvm_detail(const Picture *plane, int enough, int *grey) {
    int columns = clamp_int(plane->width / LEAST_SITE_PIXELS, 1, 12);
    int rows = clamp_int(plane->height / LEAST_SITE_PIXELS, 1, 10);
    /* Cameras print the time at the top or the bottom, also under a cover. */
    int margin = plane->height / 12, height = plane->height - 2 * margin;
    int sites = columns * rows, found = 0, visited = 0, plain = 0;
    int proof = sites < 16; /* of many sites, one may pass by chance */
    for (; visited < sites && (proof < 2 || 100 * found <= (enough - 1) * sites); visited++) {
        int site = (visited * SCATTER + sites / 2) % sites, xs[SIDE], ys[SIDE], total;
        for (int i = 0; i < SIDE; i++) {
            xs[i] = (2 * (site % columns * SIDE + i) + 1) * plane->width / (2 * SIDE * columns);
            ys[i] = margin + (2 * (site / columns * SIDE + i) + 1) * height / (2 * SIDE * rows);
        }
        int shown = shows_detail(plane, xs, ys, &total);
        proof += shown, found += shown > 0, plain += shown ? 0 : total;
    }
    *grey = plain / max_int(SIDE * SIDE * (visited - found), 1);
    return proof < 2 ? 0 : (100 * found + sites - 1) / sites;
}

int nsvm_is_blank(const Picture *plane, int *grey) {
    return min_int(plane->width, plane->height) >= LEAST_FRAME_SIDE && !nsvm_detail(plane, 1, grey);
}
