/* Whether a picture shows anything, whatever its grey and its noise.
 *
 * It is an analysis of variance at each of up to 12 x 10 sites. A site is 4 x 4 blocks of 4 x 4
 * samples. Noise makes blocks differ no more than their own samples foretell, and shading is
 * taken out as a quadratic. Sites are visited in a scattered order, so most pictures need only a
 * few. */
#include "scene.h"

enum {
    SIDE = 16,
    LEAST_SITE_PIXELS = 80, /* so that samples are far enough apart to have noise of their own */
    RATIO = 4,              /* of the variance between blocks to what noise would give */
    FLOOR = 300,            /* in 256ths of a squared level: above a codec's banding */
    SCATTER = 37            /* a prime that divides no count of sites */
};

static int shows_detail(const Picture *plane, const int *xs, const int *ys, int *total) {
    int32_t sums[4][4] = {{0}}, within = 0;
    for (int y = 0; y < SIDE; y++) {
        const uint8_t *row = plane->data + ys[y] * plane->row_stride;
        for (int x = 0; x < SIDE; x++) {
            const uint8_t *at = row + xs[x] * plane->pixel_stride;
            int value = sample_at(plane, at, 0) + 2 * sample_at(plane, at, 1);
            value = (value + sample_at(plane, at, 2) + 2) / 4;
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
    /* Both are variances of a block's sum, with 10 and 240 degrees of freedom. */
    return between / 10 > RATIO * (within / 240) + FLOOR;
}

int nsvm_detail(const Picture *plane, int enough, int *grey) {
    int columns = clamp_int(plane->width / LEAST_SITE_PIXELS, 1, 12);
    int rows = clamp_int(plane->height / LEAST_SITE_PIXELS, 1, 10);
    /* Cameras print the time at the top or the bottom, also under a cover. */
    int margin = plane->height / 12, height = plane->height - 2 * margin;
    int sites = columns * rows, found = 0, visited = 0, plain = 0;
    int least = sites < 16 ? 1 : 2; /* of many sites, one may pass by chance */
    for (; visited < sites && (found < least || 100 * found < enough * sites); visited++) {
        int site = (visited * SCATTER + sites / 2) % sites, xs[SIDE], ys[SIDE], total;
        for (int i = 0; i < SIDE; i++) {
            xs[i] = (2 * (site % columns * SIDE + i) + 1) * plane->width / (2 * SIDE * columns);
            ys[i] = margin + (2 * (site / columns * SIDE + i) + 1) * height / (2 * SIDE * rows);
        }
        if (shows_detail(plane, xs, ys, &total))
            found++;
        else
            plain += total;
    }
    *grey = plain / max_int(SIDE * SIDE * (visited - found), 1);
    return found < least ? 0 : 100 * found / sites;
}

int nsvm_is_blank(const Picture *plane, int *grey) {
    return min_int(plane->width, plane->height) >= LEAST_FRAME_SIDE && !nsvm_detail(plane, 1, grey);
}
